migrations_are_replayed_in_the_order_of_their_versions:
  files:
    ddl/V1__orders.sql: CREATE TABLE d.t (id INT) STORED AS ORC
    ddl/V2__tax.sql: ALTER TABLE d.t ADD COLUMNS (tax INT)
    ddl/V10__fee.sql: ALTER TABLE d.t ADD COLUMNS (fee INT)
    ddl/U10__fee.sql: ALTER TABLE d.t DROP COLUMN fee
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id, tax, fee FROM s.x
  expect: { no_findings: [insert-order, insert-arity] }

columns_are_still_checked_after_an_alter:
  files:
    ddl/001_orders.sql: CREATE TABLE d.t (id INT, old INT) USING iceberg
    ddl/002_change.sql: "@@"
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id, old FROM d.t
  variants:
    - ALTER TABLE d.t RENAME COLUMN old TO new
    - ALTER TABLE d.t CHANGE old new BIGINT COMMENT 'x' FIRST
    - ALTER TABLE d.t DROP COLUMNS IF EXISTS (old)
    - ALTER TABLE d.t REPLACE COLUMNS (id INT)
    - DROP TABLE d.t; CREATE TABLE d.t (id INT)
    - ALTER TABLE d.t RENAME TO d.kept; CREATE TABLE d.t (id INT)
  expect: { findings: [missing-column] }

an_alter_that_the_create_table_already_has_changes_nothing:
  files:
    ddl/tables.sql: CREATE TABLE d.t (id INT, new INT, tax INT) USING iceberg
    ddl/migrations/V1__first.sql: CREATE TABLE d.t (id INT, old INT) USING iceberg
    ddl/migrations/V2__more.sql: ALTER TABLE d.t RENAME COLUMN old TO new; ALTER TABLE d.t ADD COLUMN tax INT
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id, new FROM s.x
  expect: { findings: [insert-arity] }

a_later_migration_replaces_a_view:
  files:
    ddl/V9__view.sql: CREATE VIEW d.v AS SELECT id FROM d.a
    ddl/V10__view.sql: CREATE OR REPLACE VIEW d.v AS SELECT id FROM d.b
    daily/a.sql: CREATE TABLE IF NOT EXISTS d.a (id INT); INSERT OVERWRITE TABLE d.a SELECT 1
    daily/b.sql: CREATE TABLE IF NOT EXISTS d.b (id INT); INSERT OVERWRITE TABLE d.b SELECT 1
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.v
  expect: { edges: [[daily.b, daily.r]], no_edges: [[daily.a, daily.r]] }

hive_adds_and_widens_with_cascade_only_where_there_are_partitions:
  files:
    sqldag.yml: "dialect: hive"
    ddl/d.sql: |
      CREATE TABLE d.p (id INT COMMENT '编号') PARTITIONED BY (dt STRING) STORED AS ORC;
      CREATE TABLE d.n (id INT) COMMENT 'old';
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.p
  edits:
    ddl/d.sql: |
      CREATE TABLE d.p (id BIGINT COMMENT '编号', `date` CHAR(8), tags ARRAY<STRING> COMMENT "it's") PARTITIONED BY (dt STRING) STORED AS ORC;
      CREATE TABLE d.n (id INT, n INT) COMMENT 'new';
  expect:
    says:
      migrate --base main:
        - ALTER TABLE d.n ADD COLUMNS (n INT);
        - ALTER TABLE d.n SET TBLPROPERTIES ('comment' = 'new');
        - |
          ALTER TABLE d.p CHANGE COLUMN id id BIGINT COMMENT '编号' CASCADE;
          ALTER TABLE d.p ADD COLUMNS (`date` CHAR(8), tags ARRAY<STRING> COMMENT 'it\'s') CASCADE;
      diff --base main: [d.p.tags is added, ALTER TABLE d.n ADD COLUMNS]
      diff --base main --post slack,gitlab --dry-run: ["```sql\nALTER TABLE d.n", "tags ARRAY&lt;STRING&gt;"]
    never_says: { diff --base main: [unsafe-schema-change] }

new_tables_and_views_come_in_order_and_with_their_names_in_full:
  files:
    ddl/d.sql: CREATE TABLE d.t (id INT); CREATE VIEW d.star AS SELECT * FROM d.t
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/d.sql: CREATE TABLE d.t (id INT, n INT); CREATE VIEW d.star AS SELECT * FROM d.t
    ddl/f.sql: |
      CREATE DATABASE f LOCATION '/f';
      USE f;
      CREATE VIEW a AS WITH c AS (SELECT id FROM b) SELECT id FROM c;
      CREATE VIEW b AS SELECT id FROM z;
      CREATE TABLE z (id INT) USING parquet OPTIONS (password 'hunter2');
      CREATE TABLE y LIKE z;
    daily/own.sql: CREATE TABLE IF NOT EXISTS d.own (id INT); INSERT OVERWRITE TABLE d.own SELECT 1
  expect:
    says:
      migrate --base main:
        - |
          CREATE DATABASE IF NOT EXISTS f LOCATION '/f';
          ALTER TABLE d.t ADD COLUMNS (n INT);
          CREATE TABLE IF NOT EXISTS f.z (id INT) USING parquet OPTIONS (password '***');
          CREATE OR REPLACE VIEW d.star AS SELECT * FROM d.t;
          CREATE OR REPLACE VIEW f.b AS SELECT id FROM f.z;
          CREATE OR REPLACE VIEW f.a AS WITH c AS (SELECT id FROM f.b) SELECT id FROM c;
          CREATE TABLE IF NOT EXISTS f.y LIKE f.z;
    never_says: { migrate --base main: [d.own, hunter2] }

a_tasks_own_create_if_not_exists_still_needs_an_alter:
  files:
    daily/w.sql: CREATE TABLE IF NOT EXISTS d.t (id INT); INSERT OVERWRITE TABLE d.t SELECT 1
    daily/x.sql: DROP TABLE IF EXISTS d.x; CREATE TABLE d.x (id INT); INSERT INTO d.x SELECT 1
  edits:
    daily/w.sql: CREATE TABLE IF NOT EXISTS d.t (id INT, n INT); INSERT OVERWRITE TABLE d.t SELECT 1, 2
    daily/x.sql: DROP TABLE IF EXISTS d.x; CREATE TABLE d.x (n INT, id INT); INSERT INTO d.x SELECT 1, 2
  expect:
    says: { migrate --base main: ["ALTER TABLE d.t ADD COLUMNS (n INT);", "1 statement,"] }

what_no_alter_can_do_is_an_error_with_a_rebuild:
  files:
    ddl/d.sql: CREATE TABLE d.t (a BIGINT, b STRING) PARTITIONED BY (dt STRING) STORED AS PARQUET
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT * FROM s.x
  edits:
    ddl/d.sql: CREATE TABLE d.t @@ STORED AS PARQUET
  variants:
    - (a BIGINT, n INT, b STRING) PARTITIONED BY (dt STRING)
    - (a INT, b STRING) PARTITIONED BY (dt STRING)
    - (b STRING, a BIGINT) PARTITIONED BY (dt STRING)
    - (a BIGINT) PARTITIONED BY (dt STRING)
    - (a BIGINT, c STRING) PARTITIONED BY (dt STRING)
    - (a BIGINT, b STRING) PARTITIONED BY (dt STRING, hr STRING)
  expect:
    says:
      check --base main: ["error[unsafe-schema-change]", daily.w would fail here]
      migrate --base main: ["-- UNSAFE", "-- CREATE TABLE d.t_before_rebuild", "-- DROP TABLE d.t;"]
    never_says: { migrate --base main --format json: ['"safe": true'] }

iceberg_takes_more_changes:
  files:
    ddl/d.sql: CREATE TABLE d.t (a INT, b STRING, c DATE, dt STRING) USING iceberg PARTITIONED BY (dt)
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT * FROM s.x
  edits:
    ddl/d.sql: CREATE TABLE d.t (a BIGINT, n INT, b STRING, dt STRING) USING iceberg PARTITIONED BY (dt)
  expect:
    says:
      migrate --base main:
        - -- ALTER TABLE d.t DROP COLUMN c;
        - "\nALTER TABLE d.t ALTER COLUMN a TYPE BIGINT;\nALTER TABLE d.t ADD COLUMNS (n INT AFTER a);"
    never_says: { check --base main: [unsafe-schema-change] }

a_migrations_other_statements_are_passed_on:
  files:
    ddl/V1__first.sql: CREATE TABLE d.t (id INT); CREATE TABLE d.gone (id INT); INSERT INTO d.t VALUES (0)
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/V2__more.sql: |
      USE d;
      ALTER TABLE t SET TBLPROPERTIES ('owner' = 'finance');
      ALTER TABLE s.x ADD COLUMNS (n INT);
      INSERT INTO t VALUES (1);
      DROP TABLE gone;
  expect:
    says:
      migrate --base main:
        - -- ALTER TABLE d.t SET TBLPROPERTIES ('owner' = 'finance');
        - "\nALTER TABLE s.x ADD COLUMNS (n INT);"
        - -- INSERT INTO d.t VALUES (1);
        - -- DROP TABLE IF EXISTS d.gone;
    never_says: { migrate --base main: [VALUES (0)] }

a_new_migration_keeps_its_order:
  files:
    ddl/V1__first.sql: CREATE TABLE d.t (id INT, a STRING) USING iceberg; CREATE TABLE d.u (id INT, a STRING) STORED AS ORC; CREATE TABLE d.w (id INT)
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/V2__more.sql: |
      ALTER TABLE d.t ADD COLUMNS (b STRING AFTER a); UPDATE d.t SET b = upper(a); ALTER TABLE d.t DROP COLUMN a;
      CREATE TABLE d.next (id INT, b INT, a STRING) STORED AS ORC; INSERT INTO d.next SELECT id, 7, a FROM d.u;
      DROP TABLE d.u; ALTER TABLE d.next RENAME TO d.u;
      ALTER TABLE d.w RENAME TO d.kept; CREATE TABLE d.w (id INT, n INT);
  expect:
    says:
      migrate --base main:
        - |
          ALTER TABLE d.t ADD COLUMNS (b STRING AFTER a);

          -- UNSAFE: this loses or moves data, or has to be completed. Read it, and run it by hand.
          -- UPDATE d.t SET b = upper(a);
          -- ALTER TABLE d.t DROP COLUMN a;

          CREATE TABLE IF NOT EXISTS d.next (id INT, b INT, a STRING) STORED AS ORC;
        - |
          -- INSERT INTO d.next SELECT id, 7, a FROM d.u;
          -- DROP TABLE d.u;
          -- ALTER TABLE d.next RENAME TO d.u;
          -- ALTER TABLE d.w RENAME TO d.kept;
          -- CREATE TABLE IF NOT EXISTS d.w (id INT, n INT);
        - 9 statements
    never_says: { check --base main: [unsafe-schema-change] }

a_drop_before_a_create_counts_only_in_a_later_migration:
  files:
    ddl/01_first.sql: DROP TABLE IF EXISTS d.t; CREATE TABLE d.t (id INT); CREATE TABLE d.moved (id INT); CREATE TABLE d.wiped (id INT)
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/01_first.sql: DROP TABLE IF EXISTS d.t; CREATE TABLE d.t (id INT, n INT); CREATE TABLE d.wiped (id INT)
    ddl/02_more.sql: |
      DROP TABLE IF EXISTS d.moved; CREATE TABLE d.moved (id INT);
      DROP TABLE IF EXISTS d.new; CREATE TABLE d.new (id INT);
      DROP TABLE d.wiped; CREATE TABLE d.wiped (id INT);
  expect:
    says:
      migrate --base main: ["ALTER TABLE d.t ADD COLUMNS (n INT);", CREATE TABLE IF NOT EXISTS d.new, -- DROP TABLE d.wiped, "4 statements, 2 of"]

a_renamed_columns_old_name_can_be_used_again:
  files:
    sqldag.yml: "dialect: hive"
    ddl/V1__first.sql: CREATE TABLE d.t (id INT, a STRING) PARTITIONED BY (dt STRING) STORED AS TEXTFILE
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/V2__more.sql: ALTER TABLE d.t CHANGE a a_old STRING CASCADE; ALTER TABLE d.t ADD COLUMNS (a STRING)
  expect:
    says: { migrate --base main: ["CHANGE a a_old STRING CASCADE;\n-- ALTER TABLE d.t ADD COLUMNS (a STRING) CASCADE;", 2 statements] }
    never_says: { check --base main: [unsafe-schema-change] }

edits_besides_columns_get_a_statement_that_is_needed:
  files:
    ddl/d.sql: |
      CREATE TABLE s.x (id INT, a STRING, b INT);
      CREATE TABLE IF NOT EXISTS d.made STORED AS PARQUET AS SELECT id FROM s.x WHERE false;
      CREATE TABLE d.props (id INT) STORED AS ORC TBLPROPERTIES ('old' = '1', 'transient_lastDdlTime' = '1');
      CREATE TABLE d.strict (id INT NOT NULL, p STRUCT<a: INT>) USING delta;
      CREATE TABLE d.days (ts TIMESTAMP) USING iceberg PARTITIONED BY (days(ts));
      CREATE EXTERNAL TABLE d.raw (id INT) PARTITIONED BY (dt STRING) LOCATION '/old';
      CREATE TABLE d.guess (amount INT) USING iceberg
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM s.x
  edits:
    ddl/d.sql: |
      CREATE TABLE s.x (id INT, a STRING, b INT);
      CREATE TABLE IF NOT EXISTS d.made STORED AS PARQUET AS SELECT id, b FROM s.x WHERE false;
      CREATE TABLE d.props (id INT) STORED AS ORC TBLPROPERTIES ('transactional' = 'true');
      CREATE TABLE d.strict (id INT, p STRUCT<a: INT, b: STRING>) USING delta;
      CREATE TABLE d.days (ts TIMESTAMP) USING iceberg PARTITIONED BY (months(ts));
      CREATE EXTERNAL TABLE d.raw (id INT) PARTITIONED BY (dt STRING) LOCATION '/new';
      CREATE TABLE d.guess (biggest INT) USING iceberg
  expect:
    says:
      migrate --base main:
        - ALTER TABLE d.made ADD COLUMNS (b INT);
        - SET TBLPROPERTIES ('transactional' = 'true');
        - UNSET TBLPROPERTIES IF EXISTS ('old');
        - ALTER COLUMN id DROP NOT NULL;
        - ADD COLUMNS (p.b STRING);
        - d.days is partitioned otherwise
        - MSCK REPAIR TABLE d.raw;
        - "`biggest` is taken for `amount`"
    never_says: { migrate --base main: [No script depends on this, raw_before_rebuild] }

a_migration_of_an_exported_table_is_judged_too:
  files:
    sqldag.yml: "dialect: hive"
    ddl/metastore.csv: "table,column,type,position,partition\nd.t,id,bigint,0,false\nd.t,dt,string,0,true\n"
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/V1__n.sql: ALTER TABLE d.t ADD COLUMNS (n INT); ALTER TABLE d.t CHANGE id id TINYINT
  expect:
    says:
      migrate --base main: ["ADD COLUMNS (n INT) CASCADE;"]
      check --base main: ["error[unsafe-schema-change]: `id` of d.t goes from BIGINT to TINYINT"]

the_first_ddl_of_an_exported_table_may_add_a_column:
  files:
    ddl/metastore.csv: "table,column,type,position,partition\nd.t,id,int,0,false\n"
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  edits:
    ddl/d.sql: CREATE TABLE d.t (id INT, n INT)
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id, n FROM s.x
  expect: { says: { migrate --base main: ["ADD COLUMNS (n INT)"] }, no_findings: [insert-arity] }

a_name_with_no_database_is_not_trusted:
  files:
    ddl/d.sql: CREATE TABLE t (id INT)
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/d.sql: CREATE TABLE t (id INT, n INT)
  expect: { says: { migrate --base main: [the scripts use d.t, -- ALTER TABLE] } }

bad_ddl_gives_no_plan:
  files:
    ddl/V1__first.sql: CREATE TABLE d.t (id INT); CREATE TABLE d.u (id INT)
    ddl/mysql.sql: CREATE TABLE m (id int(11) unsigned) ENGINE=InnoDB
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/V2__more.sql: "ALTER TABLE d.u ADD COLUMNS (n INT);\n@@"
  variants:
    - ALTER TABLE d.t ADD COLUMNS (n INT,)
    - ALTER TABLE d.t CHANGE nope nope BIGINT
    - CREATE TABLE d.w (a INT, a INT)
    - CREATE TABLE d.t (other INT)
    - CREATE TABLE d.w (a INT, b)
    - CREATE VIEW d.v AS SELECT nope FROM d.t
    - ALTER TABLE d.t ADD COLUMNS (id INT)
    - ALTER TABLE d.tt ADD COLUMNS (n INT)
  expect:
    says: { migrate --base main: ["ddl/V2__more.sql:2:", No plan was made], check --base main: ["error[unsafe-schema-change]"] }
    never_says: { migrate --base main: [mysql.sql], migrate --base main --format json: [steps] }

an_alter_in_a_task_works_only_once:
  files:
    daily/w.sql: ALTER TABLE d.t @@; INSERT OVERWRITE TABLE d.t SELECT * FROM s.x
  variants: [ADD COLUMNS (n INT), RENAME COLUMN a TO b, DROP COLUMN a]
  expect: { findings: [unsafe-schema-change] }

an_alter_that_can_be_repeated_is_fine:
  files:
    daily/w.sql: "@@; INSERT OVERWRITE TABLE d.t SELECT * FROM s.x"
  variants:
    - DROP TABLE IF EXISTS d.t; CREATE TABLE d.t LIKE s.x; ALTER TABLE d.t ADD COLUMNS (n INT)
    - ALTER TABLE d.t DROP COLUMN IF EXISTS a
    - ALTER TABLE d.t CHANGE a a INT COMMENT 'x'
    - ALTER TABLE d.t ADD COLUMNS (n INT); ALTER TABLE d.t DROP COLUMN n
  expect: { no_findings: [unsafe-schema-change] }

a_table_that_nothing_creates_gets_its_ddl_offered:
  files:
    ddl/d.sql: CREATE TABLE d.orders (id BIGINT, region STRING) STORED AS ORC
    daily/w.sql: INSERT OVERWRITE TABLE d.ordres PARTITION (dt = '${ds}') SELECT region, count(*) AS n FROM d.orders GROUP BY region
    daily/other.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.orders
  expect:
    says:
      check:
        - did you mean `orders`?
        - CREATE TABLE IF NOT EXISTS d.ordres (region STRING, n BIGINT)
        - PARTITIONED BY (dt STRING) STORED AS ORC;
    never_says: { check: [nothing creates e.u] }

a_branch_is_judged_against_the_export_with_its_own_migration:
  files:
    ddl/metastore.csv: |
      table,column,type,position,partition
      d.t,id,int,0,false
      d.t,unlisted,int,1,false
      d.t,dt,string,0,true
    ddl/d.sql: CREATE TABLE d.t (id INT) PARTITIONED BY (dt STRING) STORED AS ORC
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT id, unlisted FROM s.x
  edits:
    ddl/d.sql: CREATE TABLE d.t (id INT, n INT) PARTITIONED BY (dt STRING) STORED AS ORC
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT id, unlisted, n FROM s.x
  expect:
    says: { migrate --base main: ["ADD COLUMNS (n INT)"] }
    never_says: { check: ["only the DDL has `n`"] }

a_migration_of_a_table_that_only_the_export_has:
  files:
    ddl/metastore.csv: "table,column,type,position,partition\nd.t,id,int,0,false\n"
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  edits:
    ddl/V1__n.sql: ALTER TABLE d.t ADD COLUMNS (n INT)
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id, n FROM s.x
  expect: { says: { migrate --base main: ["ADD COLUMNS (n INT)"] } }

ddl_that_was_ahead_of_the_export_already_is_no_migration:
  files:
    ddl/metastore.csv: "table,column,type,position,partition\nd.t,id,int,0,false\n"
    ddl/d.sql: CREATE TABLE d.t (id INT, n INT)
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id, n FROM d.t
  expect: { findings: [missing-column, schema-drift] }

what_a_new_export_shows_needs_no_statement:
  files:
    ddl/metastore.csv: "table,column,type,position,partition\nd.t,id,int,0,false\n"
    ddl/d.sql: CREATE TABLE d.t (id INT)
    daily/r.sql: INSERT OVERWRITE TABLE e.u SELECT id FROM d.t
  edits:
    ddl/metastore.csv: "table,column,type,position,partition\nd.t,n,int,0,false\nd.t,id,int,1,false\n"
    ddl/d.sql: CREATE TABLE d.t (n INT, id INT)
  expect: { says: { migrate --base main: [The tables and views are as in main] } }
