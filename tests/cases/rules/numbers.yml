repeated_rows_reach_a_total:
  files:
    ddl/all.sql: CREATE TABLE d.users (id INT, city STRING) PARTITIONED BY (dt STRING) STORED AS ORC
    daily/users.sql: |
      INSERT OVERWRITE TABLE d.users PARTITION (dt = '${ds}')
      SELECT id, city FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY at DESC) AS n FROM s.users) t WHERE n = 1
    daily/touches.sql: INSERT OVERWRITE TABLE d.touches SELECT DISTINCT id, medium FROM s.contacts
    daily/q.sql: INSERT OVERWRITE TABLE d.t @@
  variants:
    - SELECT u.city, sum(o.cents) AS a FROM s.orders o JOIN d.users u ON u.id = o.id GROUP BY u.city
    - SELECT count(*) AS a FROM s.orders o LEFT JOIN d.users u USING (id)
    - SELECT sum(o.cents) AS a FROM s.orders o, d.users u WHERE u.id = o.id
    - SELECT sum(o.cents) AS a FROM s.orders o JOIN d.users u ON u.id = o.id WHERE u.dt <= '${ds}'
    - SELECT sum(o.cents) AS a FROM d.touches t JOIN s.orders o ON t.id = o.id
    - SELECT sum(c) AS a FROM (SELECT o.cents AS c FROM s.orders o JOIN d.touches t ON t.id = o.id) x
    - SELECT sum(o.cents) OVER (PARTITION BY o.id) AS a FROM s.orders o JOIN d.touches t ON t.id = o.id
  expect:
    findings: [join-fan-out]
    says: { check: ["gets its key here"] }

repeats_that_do_no_harm:
  files:
    daily/users.sql: INSERT OVERWRITE TABLE d.users PARTITION (dt = '${ds}') SELECT id, count(*) AS n FROM s.u GROUP BY id
    daily/q.sql: INSERT OVERWRITE TABLE d.t @@
  variants:
    - SELECT sum(o.cents) AS a FROM s.orders o JOIN d.users u ON u.id = o.id AND u.dt = '${ds}'
    - SELECT sum(o.cents) AS a FROM s.orders o JOIN d.users u ON u.id = o.id WHERE u.dt = '${ds}'
    - SELECT sum(o.cents) AS a FROM s.orders o JOIN d.users u ON u.id = o.id WHERE u.dt = o.dt
    - SELECT sum(o.cents) AS a FROM s.orders o JOIN (SELECT * FROM d.users WHERE dt = '${ds}') u ON u.id = o.id
    - SELECT u.dt, sum(o.cents) AS a FROM s.orders o JOIN d.users u ON u.id = o.id GROUP BY u.dt
    - SELECT sum(u.n) AS a, count(DISTINCT o.id) AS b FROM s.orders o JOIN d.users u ON u.id = o.id
    - SELECT sum(c) AS a FROM (SELECT DISTINCT o.no, o.cents AS c FROM s.orders o JOIN d.users u ON u.id = o.id) x
    - SELECT sum(c) AS a FROM (SELECT o.cents AS c, row_number() OVER (PARTITION BY o.no ORDER BY u.n) AS r FROM s.orders o JOIN d.users u ON u.id = o.id) x WHERE r = 1
    - SELECT sum(o.cents) AS a FROM s.orders o LEFT SEMI JOIN d.users u ON u.id = o.id
    - SELECT sum(o.cents) AS a FROM s.orders o JOIN s.unknown u ON u.id = o.id
    - SELECT count(*) AS a FROM d.users u JOIN s.cities c ON u.id = c.id
    - SELECT sum(o.cents) AS a FROM s.orders o, d.users u WHERE u.id = o.id AND u.dt = '${ds}'
    - SELECT sum(o.cents) AS a FROM s.orders o LEFT JOIN d.users u ON u.id = o.id WHERE u.id IS NULL
  expect: { no_findings: [join-fan-out] }

a_check_that_counts_always_fails:
  files:
    sqldag.yml: "checks: ['checks/**']"
    checks/c.sql: "@@"
  variants: ["SELECT count(*) FROM s.a WHERE n < 0", "WITH b AS (SELECT n FROM s.a GROUP BY n) SELECT sum(n) AS n FROM b"]
  expect: { findings: [cannot-run] }

a_check_may_count_to_compare:
  files:
    sqldag.yml: "checks: ['checks/**']"
    checks/c.sql: "@@"
  variants:
    - SELECT count(*) FROM s.a HAVING count(*) > 9
    - SELECT assert_true(count(*) = 0), count(*) FROM s.a
    - SELECT n FROM s.a WHERE n > (SELECT max(n) FROM s.b)
  expect: { no_findings: [cannot-run] }

repeated_rows_break_a_declared_key:
  files:
    sqldag.yml: "tables: {d.t: {key: [no]}, s.cards: {key: [id, kind]}}"
    daily/q.sql: INSERT OVERWRITE TABLE d.t SELECT o.no, c.color FROM s.orders o JOIN s.cards c ON c.id = o.id
  expect:
    findings: [join-fan-out]
    says: { check: ["they break this table's key (no)", "leaves out kind"] }

a_filter_undoes_an_outer_join:
  files: { daily/q.sql: "INSERT OVERWRITE TABLE d.t SELECT a.id FROM @@" }
  variants:
    - s.a LEFT JOIN s.b ON a.id = b.id WHERE b.kind IN (1, 2)
    - s.b RIGHT JOIN s.a ON a.id = b.id WHERE substr(b.dt, 1, 7) <> '2'
    - s.a FULL JOIN s.b ON a.id = b.id WHERE a.dt = '${ds}'
  expect: { findings: [undone-outer-join] }

a_filter_leaves_an_outer_join_whole:
  files: { daily/q.sql: "INSERT OVERWRITE TABLE d.t SELECT a.id FROM s.a LEFT JOIN s.b ON a.id = b.id WHERE @@" }
  variants: ["b.n > 1 OR b.id IS NULL", "coalesce(b.n, 0) = 0", "b.id IS NOT NULL AND b.n > 1", "a.n = 1 OR b.n = 1", "a.n > 1", "a.dt >= b.dt"]
  expect: { no_findings: [undone-outer-join] }

not_in_over_what_is_never_null:
  files:
    sqldag.yml: "tables: {s.declared: {not_null: [id]}}"
    ddl/all.sql: CREATE TABLE s.strict (id INT NOT NULL)
    daily/w.sql: INSERT OVERWRITE TABLE d.clean SELECT id FROM s.x WHERE id > 0
    daily/q.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.a WHERE id NOT IN (@@)
  variants:
    - SELECT id FROM s.declared
    - SELECT id FROM s.strict
    - SELECT id FROM d.clean
    - SELECT coalesce(id, 0) FROM s.x
    - SELECT x.id FROM s.x JOIN s.y ON x.id = y.id
  expect: { no_findings: [not-in-null] }

not_in_over_an_outer_join:
  files:
    daily/q.sql: |
      INSERT OVERWRITE TABLE d.t SELECT id FROM s.a
      WHERE id NOT IN (SELECT y.id FROM s.x LEFT JOIN (SELECT id FROM s.y WHERE id > 0) y ON x.id = y.id)
  expect: { says: { check: ["an outer join gives one"] } }

wrong_date_patterns:
  files: { daily/q.sql: "INSERT OVERWRITE TABLE d.t SELECT from_unixtime(n, '@@') AS a FROM s.a" }
  variants: [YYYYMMdd, yyyy-mm-dd, "yyyy-MM-dd hh:mm:ss", "HH:MM:ss", yyyy-MM-DD, "HH:mm:SS"]
  expect: { findings: [date-pattern] }

right_date_patterns:
  files: { daily/q.sql: "INSERT OVERWRITE TABLE d.t SELECT from_unixtime(n, \"@@\") AS a FROM s.a" }
  variants: [YYYY-ww, "yyyy-MM-dd'T'HH:mm:ss.SSS", "hh:mm a", "mm:ss", yyyyDDD, yyyyMMddHHmm, "HH dd/MM", "EEE MMM dd HH:mm:ss zzz yyyy"]
  expect: { no_findings: [date-pattern] }

overwrites_that_spark_takes:
  files:
    ddl/all.sql: |
      CREATE TABLE d.text (a INT) STORED AS TEXTFILE;
      CREATE TABLE d.lake (a INT) USING iceberg;
      CREATE TABLE d.files (a INT, dt STRING) USING parquet PARTITIONED BY (dt);
      CREATE TABLE d.hive (a INT) PARTITIONED BY (dt STRING) STORED AS ORC;
    daily/q.sql: "@@"
  variants:
    - INSERT OVERWRITE TABLE d.text SELECT a FROM d.text
    - INSERT OVERWRITE TABLE d.lake SELECT a FROM d.lake
    - INSERT OVERWRITE TABLE d.hive PARTITION (dt) SELECT a, dt FROM d.hive
    - SET spark.sql.sources.partitionOverwriteMode=dynamic; INSERT OVERWRITE TABLE d.files PARTITION (dt) SELECT * FROM d.files
    - SET spark.sql.hive.convertMetastoreOrc=false; INSERT OVERWRITE TABLE d.hive PARTITION (dt = '${ds}') SELECT a FROM d.hive
  expect: { no_findings: [overwritten-input, strict-partitions] }

nonstrict_mode_may_come_from_the_command_line:
  files:
    sqldag.yml: "{dialect: hive, schedule: {files: [sql, sh]}, tasks: {daily.q: {engine: {options: [--hiveconf, hive.exec.dynamic.partition.mode=nonstrict]}}}}"
    daily/q.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt) SELECT a, dt FROM s.a
    daily/s.sh: hive --hiveconf hive.exec.dynamic.partition.mode=nonstrict -e 'INSERT OVERWRITE TABLE d.u PARTITION (dt) SELECT a, dt FROM s.a'
  expect: { no_findings: [strict-partitions] }

an_unquoted_month_loses_its_zero:
  files:
    sqldag.yml: "vars: {mon: {days: -1, format: '%m'}}"
    ddl/all.sql: CREATE TABLE d.t (a INT) PARTITIONED BY (m STRING)
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (m = ${mon}) SELECT 1
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT a FROM d.t WHERE m = '${mon}'
  expect: { findings: [empty-read] }

a_frame_is_stored_by_position:
  files:
    sqldag.yml: "schedule: {files: [py]}"
    ddl/all.sql: CREATE TABLE d.t (a INT, b INT)
    daily/q.py: "@@.write.mode('overwrite').insertInto('d.t')"
  variants:
    - spark.table('s.x').select('b', 'a').repartition(2)
    - spark.sql('WITH c AS (SELECT 1) SELECT x.b, greatest(a, 1) AS a FROM s.x').cache()
  expect: { findings: [insert-order] }

a_frame_with_other_columns_is_not_judged:
  files:
    sqldag.yml: "schedule: {files: [py]}"
    ddl/all.sql: CREATE TABLE d.t (a INT, b INT)
    daily/q.py: "spark.sql('SELECT b, a FROM s.x')@@"
  variants: [".select('a', 'b').write.insertInto('d.t')", ".toDF('a', 'b').write.insertInto('d.t')", ".write.saveAsTable('d.t')"]
  expect: { no_findings: [insert-order] }

a_date_without_quotes_is_a_subtraction:
  files:
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM s.x WHERE @@
  variants:
    - dt = ${ds}
    - dt BETWEEN ${ds} AND '2030-01-01'
    - dt IN (${ds})
  expect: { findings: [empty-read], says: { check: ["write `'${ds}'`"] } }

a_date_of_digits_alone_needs_no_quotes:
  files:
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM s.x WHERE dt = ${ds_nodash}
  expect: { no_findings: [empty-read] }

more_spellings_of_a_join_to_every_day:
  files:
    sqldag.yml: "tables: {s.users: {key: [user_id]}, s.tags: {key: [user_id, tag_name]}}"
    ddl/s.sql: |
      CREATE TABLE s.users (user_id INT, status STRING) PARTITIONED BY (dt STRING);
      CREATE TABLE s.tags (user_id INT, tag_name STRING);
      CREATE TABLE s.orders (user_id INT, amount INT)
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT @@
  variants:
    - sum(CASE WHEN u.status = 'vip' THEN o.amount ELSE 0 END) FROM s.orders o JOIN s.users u ON o.user_id = u.user_id
    - sum(o.amount) FROM s.orders o JOIN s.users u ON o.user_id = u.user_id WHERE '${ds}' >= u.dt
    - sum(o.amount) FROM s.orders o JOIN s.users u ON o.user_id = u.user_id WHERE u.status IS NULL
    - sum(o.amount) FILTER (WHERE o.amount > 0) FROM s.orders o JOIN s.users u ON o.user_id = u.user_id
    - sum(o.amount) FROM s.orders o JOIN s.tags t ON o.user_id = t.user_id
  expect: { findings: [join-fan-out] }

a_day_picked_before_the_join_and_a_count_of_children_are_meant:
  files:
    sqldag.yml: "tables: {s.users: {key: [user_id]}, s.items: {key: [order_id, line]}}"
    ddl/s.sql: |
      CREATE TABLE s.users (user_id INT) PARTITIONED BY (dt STRING);
      CREATE TABLE s.items (order_id INT, line INT, sku STRING);
      CREATE TABLE s.orders (order_id INT, user_id INT, amount INT)
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT @@
  variants:
    - i.sku, count(*) FROM s.orders o JOIN s.items i ON o.order_id = i.order_id GROUP BY i.sku
    - sum(amount) FROM s.orders o JOIN (SELECT * FROM s.users WHERE dt IN ('${ds}')) u ON o.user_id = u.user_id
    - sum(amount) FROM s.orders o JOIN (SELECT * FROM s.users WHERE to_date(dt) = '${ds}') u ON o.user_id = u.user_id
  expect: { no_findings: [join-fan-out] }

not_in_over_what_has_no_null:
  files:
    sqldag.yml: "tables: {s.users: {key: [user_id]}}"
    ddl/s.sql: CREATE TABLE s.users (user_id INT, seen STRING) PARTITIONED BY (dt STRING)
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM s.x WHERE id NOT IN (SELECT @@)
  variants:
    - to_date(seen) FROM s.users WHERE to_date(seen) IS NOT NULL
    - dt FROM s.users
    - user_id FROM s.users
  expect: { no_findings: [not-in-null] }

patterns_of_other_databases_and_several_mistakes:
  files:
    daily/r.sql: |
      INSERT OVERWRITE TABLE d.u SELECT date_format(a, '%Y-%m-%d'), date_format(a, 'HH24:mi'),
        from_unixtime(unix_timestamp(b, 'yyyymmdd'), 'yyyy-mm-dd hh:mm:ss') FROM s.x
  expect: { says: { check: [spelled for MySQL, spelled for Oracle, "write `MM` for `mm`, `HH` for `hh`"] } }

a_day_is_spelt_otherwise_than_a_dynamic_writer_does:
  files:
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt) SELECT id, dt FROM s.x WHERE dt = '${ds}'
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM d.t WHERE @@
  variants: ["dt = '${ds_nodash}'", "dt >= '20240101'"]
  expect: { findings: [empty-read] }
