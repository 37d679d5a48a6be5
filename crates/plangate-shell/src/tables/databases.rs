//! Database clients.

use super::Effect::*;
use super::*;

pub(super) const DROP_DATABASE: Effect = Risky("drop a database's contents");

programs! {
    "psql" | "pgcli" | "vsql" | "usql" | "ysqlsh" => TOOL
        .values("-c -d -h -p -U -v -P -F --command --host --port --username --set")
        .files("-f -o -L --file --output")
        .forms(&[("", Queries("-c --command"))]),
    "mysql" | "mariadb" | "mycli" => TOOL
        .values("-e -h -P -u -D --execute --host --port --user --database --init-command")
        .attached("-p")
        .files("-S --socket --defaults-file")
        .forms(&[("", Queries("-e --execute --init-command"))]),
    "sqlite" | "duckdb" | "litecli" => FILES.style(Style::Words).values("-cmd -c -s -separator -nullvalue")
        .files("-init")
        .forms(&[("*", QueriesOperands("-cmd -c -s")), ("$", Queries("-cmd -c -s"))]),
    "sqlcmd" | "osql" => TOOL.values("-Q -q -S -U -P -d").files("-i -o").forms(&[("", Queries("-Q -q"))]),
    "clickhouse-client" | "clickhouse" | "snowsql" | "snow" | "impala-shell" => TOOL
        .values("-q -h -u -d --query")
        .forms(&[("", Queries("-q --query"))]),
    "cockroach" | "cqlsh" | "trino" | "presto" | "hive" | "beeline" | "spark-sql" => TOOL
        .values("-e -u -p --execute")
        .files("-f")
        .forms(&[("", Queries("-e --execute"))]),
    "sqlplus" => TEXT.forms(&[("", Queries(""))]),
    "bq" => TOOL.values("--project_id --location --format").forms(&[
        ("query !--dry_run", QueriesOperands("")),
        ("rm", Risky("delete a table or data set")),
        ("ls|show|head", Reads),
    ]),
    "dropdb" | "dropuser" | "pg_dropcluster" => TEXT.forms(&[("*", Risky("drop a database or role"))]),
    "pg_restore" | "mongorestore" => TOOL.values("-d -h -U")
        .forms(&[("-c|--clean|--drop !-l|--list|--dryRun", DROP_DATABASE)]),
    "pg_dump" | "pg_dumpall" | "mysqldump" | "mongodump" => TOOL.values("-d -h -U -u -t")
        .files("-f --file --result-file --out"),
    "mysqladmin" | "mariadb-admin" => TEXT.values("-h -u -P").attached("-p")
        .forms(&[("drop", DROP_DATABASE), ("shutdown", Risky("stop the database"))]),
    "redis-cli" | "valkey-cli" | "keydb-cli" => TEXT.style(Style::PowerShell)
        .values("-h -p -a -n --user --pass --pattern")
        .links("-u")
        .forms(&[
            ("flushall|flushdb", DROP_DATABASE),
            ("del|unlink", Risky("delete keys")),
            ("shutdown", Risky("stop the database")),
            ("get|mget|keys|scan|info|ping|ttl|type|exists|dbsize|hget|hgetall|lrange|llen", Reads),
        ]),
    "mongo" | "mongosh" => TOOL.values("--eval -u -p --host --port").forms(&[
        ("--eval=*.dropDatabase(*|--eval=*.drop(*|--eval=*.deleteMany({})*|--eval=*.remove({})*",
            DROP_DATABASE),
    ]),
}
