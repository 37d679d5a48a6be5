//! Database clients.

use super::Address::*;
use super::Behavior::*;
use super::*;

pub(super) const DROP_DATABASE: Behavior = Risky("drop a database's contents");

const CONNECTION: Address = Connection(&[("host hostaddr", Host)]);
const BY_HOST: &[(Names, Address)] = &[("-h --host", Host)];
/// The name of a PostgreSQL database may be a whole connection string.
const BY_HOST_OR_DATABASE: &[(Names, Address)] = &[("-h --host", Host), ("-d --dbname --uri", CONNECTION)];

programs! {
    "psql" | "pgcli" | "vsql" | "usql" | "ysqlsh" => TOOL
        .values("-c -p -U -v -P -F --command --port --username --set")
        .files("-f -o -L --file --output")
        .hosts(BY_HOST_OR_DATABASE)
        .forms(&[("", Queries("-c --command")), ("", Connects(CONNECTION))]),
    "pg_isready" | "pg_basebackup" | "pgbench" | "createdb" | "createuser" | "vacuumdb" | "reindexdb"
    | "mongoexport" | "mongoimport" | "mysqlimport" | "mysqlshow" | "mysqlcheck" | "mysqlsh"
    | "redis-benchmark" => TOOL.hosts(BY_HOST_OR_DATABASE),
    "mysql" | "mariadb" | "mycli" => TOOL
        .values("-e -P -u -D --execute --port --user --database --init-command")
        .attached("-p")
        .files("-S --socket --defaults-file")
        .hosts(BY_HOST)
        .forms(&[("", Queries("-e --execute --init-command"))]),
    "sqlite" | "duckdb" | "litecli" => FILES.style(Style::Words).values("-cmd -c -s -separator -nullvalue")
        .files("-init")
        .forms(&[("*", QueriesOperands("-cmd -c -s")), ("$", Queries("-cmd -c -s"))]),
    "sqlcmd" | "osql" => TOOL.values("-Q -q -U -P -d").files("-i -o").hosts(&[("-S", Host)])
        .forms(&[("", Queries("-Q -q"))]),
    "clickhouse-client" | "clickhouse" | "snowsql" | "snow" | "impala-shell" => TOOL
        .values("-q -u -d --query")
        .hosts(BY_HOST)
        .forms(&[("", Queries("-q --query"))]),
    "cqlsh" => TOOL.values("-e -u -p -k --execute --username --password --keyspace").files("-f --file")
        .forms(&[("", Queries("-e --execute")), ("", Connects(Host))]),
    "cockroach" | "trino" | "presto" | "hive" | "beeline" | "spark-sql" => TOOL
        .values("-e -p --execute")
        .files("-f")
        .hosts(&[("--host --server --url", Host), ("-u", CONNECTION)])
        .forms(&[("", Queries("-e --execute"))]),
    "sqlplus" => TEXT.forms(&[("", Connects(Login)), ("", Queries(""))]),
    "bq" => TOOL.values("--project_id --location --format").forms(&[
        ("query !--dry_run", QueriesOperands("")),
        ("rm", Risky("delete a table or data set")),
        ("ls|show|head", Reads),
    ]),
    "dropdb" | "dropuser" | "pg_dropcluster" => TEXT.hosts(BY_HOST)
        .forms(&[("*", Risky("drop a database or role"))]),
    "pg_restore" | "mongorestore" => TOOL.values("-U").hosts(BY_HOST_OR_DATABASE)
        .forms(&[("-c|--clean|--drop !-l|--list|--dryRun", DROP_DATABASE)]),
    "pg_dump" | "pg_dumpall" | "mysqldump" | "mariadb-dump" | "mongodump" => TOOL.values("-U -u -t")
        .files("-f --file --result-file --out")
        .hosts(BY_HOST_OR_DATABASE)
        .forms(&[("", Connects(CONNECTION))]),
    "mysqladmin" | "mariadb-admin" => TEXT.values("-u -P").attached("-p").hosts(BY_HOST)
        .forms(&[("drop", DROP_DATABASE), ("shutdown", Risky("stop the database"))]),
    "redis-cli" | "valkey-cli" | "keydb-cli" => TEXT.style(Style::PowerShell)
        .values("-p -a -n --user --pass --pattern")
        .hosts(BY_HOST)
        .links("-u")
        .forms(&[
            ("flushall|flushdb", DROP_DATABASE),
            ("del|unlink", Risky("delete keys")),
            ("shutdown", Risky("stop the database")),
            ("get|mget|keys|scan|info|ping|ttl|type|exists|dbsize|hget|hgetall|lrange|llen", Reads),
        ]),
    "mongo" | "mongosh" => TOOL.values("--eval -u -p --port").files("-f --file").hosts(BY_HOST).forms(&[
        ("?*:*|*.*/* !*.js", Connects(Host)),
        ("--eval=*.dropDatabase(*|--eval=*.drop(*|--eval=*.deleteMany({})*|--eval=*.remove({})*",
            DROP_DATABASE),
    ]),
}
