- id: seed
  tool: db.execute
  parameters:
    sql: |
      CREATE TABLE orders (id INTEGER PRIMARY KEY, total REAL NOT NULL);
      INSERT INTO orders (total) VALUES (12.50), (19.99), (40.00)
