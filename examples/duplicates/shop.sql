CREATE TABLE customers (name TEXT PRIMARY KEY, email TEXT);
CREATE TABLE charges (id INTEGER PRIMARY KEY, customer TEXT, invoice TEXT, amount REAL);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, charge INTEGER, customer TEXT, amount REAL, currency TEXT);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, address TEXT, body TEXT);

INSERT INTO customers VALUES ('C-17', 'c17@example.com'), ('C-52', 'c52@example.com'), ('C-88', 'c88@example.com');
INSERT INTO charges (customer, invoice, amount) VALUES
  ('C-17', 'A-1', 64.90), ('C-17', 'A-1', 64.90),
  ('C-52', 'A-2', 120), ('C-52', 'A-3', 15),
  ('C-88', 'A-4', 230.10), ('C-88', 'A-4', 230.10),
  ('C-52', 'A-5', 0), ('C-52', 'A-5', 0);
