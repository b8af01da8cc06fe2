readers_wait_for_a_tables_check:
  files:
    sqldag.yml: "{tables: {d.t: {key: [id], not_empty: true}}, tasks: {daily.w: {core: true}}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds_nodash}') SELECT id FROM s.x
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM d.t WHERE dt = '${ds_nodash}'
  expect:
    edges: [[daily.w, check.d.t], [check.d.t, daily.r], [daily.w, daily.r]]
    says:
      render check.d.t --date 2026-03-02: ["WHERE `dt` = '20260301' GROUP BY `id`, `dt` HAVING count(*) > 1"]
      graph --core: [check.d.t]

a_sources_check_takes_tonights_delivery:
  files:
    sqldag.yml: "{tables: {'s.*': {not_null: [id]}}, sources: {s.x: {lag: 1}}}"
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM s.x WHERE dt = date_sub('${ds}', 1)
  expect:
    edges: [[s.x, check.s.x], [check.s.x, daily.r]]
    says: { render check.s.x --date 2026-03-03: ["`dt` = '2026-03-01' AND (`id` IS NULL)"] }

a_dynamic_partition_that_a_filter_fixes_is_tonights:
  files:
    sqldag.yml: "tables: {d.t: {key: [id]}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt) SELECT id, dt FROM s.x WHERE dt = '${ds}'
  expect: { says: { render check.d.t --date 2026-03-02: ["`dt` = '2026-03-01'"] } }

a_check_that_the_sql_proves_is_no_task:
  files:
    sqldag.yml: "tables: {d.u: {key: [id], not_null: [n]}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT id, count(*) AS n FROM s.x GROUP BY id
    daily/r.sql: INSERT OVERWRITE TABLE d.u PARTITION (dt = '${ds}') SELECT id, n FROM d.t WHERE dt = '${ds}'
  expect:
    says: { generate: ["Proved by the SQL, so no query checks it: key (id) of d.u", "not_null (n) of d.u"] }
    never_says: { graph: [check.d.u] }

what_is_only_declared_or_converted_proves_nothing:
  files:
    sqldag.yml: "tables: {d.t: {key: [id]}}"
    ddl/all.sql: CREATE TABLE d.t (id INT); CREATE TABLE s.x (id INT, code STRING, PRIMARY KEY (id))
    daily/w.sql: "@@"
  variants:
    - INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
    - INSERT OVERWRITE TABLE d.t SELECT CAST(code AS INT) FROM s.x GROUP BY code
    - INSERT INTO d.t SELECT DISTINCT id FROM s.x
    - TRUNCATE TABLE d.t; INSERT INTO d.t SELECT DISTINCT id FROM s.x
  expect: { edges: [[daily.w, check.d.t]] }

a_text_that_is_read_back_as_null_proves_nothing:
  files:
    sqldag.yml: "{dialect: hive, tables: {d.t: {not_null: [k]}}}"
    ddl/all.sql: CREATE TABLE d.t (k STRING) @@
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT coalesce(k, '') FROM s.x
  variants:
    - ROW FORMAT DELIMITED NULL DEFINED AS ''
    - ROW FORMAT SERDE 'a.B' WITH SERDEPROPERTIES ('serialization.null.format' = '')
    - TBLPROPERTIES ('serialization.null.format' = '')
  expect: { edges: [[daily.w, check.d.t]] }

a_table_with_no_ddl_may_keep_its_other_days:
  files:
    sqldag.yml: "tables: {d.u: {key: [id]}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id, '${ds}' AS dt FROM s.x GROUP BY id
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM d.t
  expect: { edges: [[daily.r, check.d.u]] }

a_monthly_source_is_checked_where_its_readers_look:
  files:
    sqldag.yml: "{tables: {s.x: {not_empty: true}}, sources: {s.x: {cadence: monthly}}, vars: {first: {months: -1, start_of: month}}}"
    monthly/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM s.x WHERE dt = '${first}'
  expect: { says: { render check.s.x --date 2026-03-01: ["`dt` = '2026-02-01'"] } }

a_check_of_two_tables_makes_no_cycle:
  files:
    sqldag.yml: "checks: [checks/**]"
    checks/same.sql: SELECT id FROM d.t EXCEPT SELECT id FROM d.u
    daily/t.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
    daily/u.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM d.t
    daily/v.sql: INSERT OVERWRITE TABLE d.v SELECT id FROM d.u
  expect:
    edges: [[daily.u, checks.same], [checks.same, daily.v]]
    no_edges: [[checks.same, daily.u]]
    no_findings: [no-output]

mistakes_in_the_settings_of_tables:
  files:
    sqldag.yml: "tables: {d.t: {key: [di]}, d.tt: {not_empty: true}}"
    ddl/all.sql: CREATE TABLE d.t (id INT)
    daily/t.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  expect:
    findings: [missing-column, stale-setting]
    says: { check: ["sqldag.yml:1", "`d.tt` names no table"] }

a_script_that_only_asserts_is_pointed_to_checks:
  files: { daily/a.sql: SELECT assert_true(count(*) > 0) FROM s.x }
  expect:
    findings: [no-output]
    says: { check: ["list it under `checks`"] }
    never_says: { check: [exclude] }

a_check_must_not_store:
  files:
    sqldag.yml: "checks: [checks/**]"
    checks/a.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  expect: { findings: [cannot-run] }

a_proof_needs_plain_sql_and_tonights_rows:
  files:
    sqldag.yml: "{tables: {d.u: {not_null: [v]}}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT coalesce(v, '?') AS v FROM s.x
    daily/r.sql: "@@"
  variants:
    - INSERT OVERWRITE TABLE d.u SELECT v FROM d.t WHERE dt >= date_sub('${ds}', 365)
    - INSERT OVERWRITE TABLE d.u SELECT v FROM d.t WHERE dt = '${ds}' OR v = 'a'
    - INSERT OVERWRITE TABLE d.u SELECT 'a' AS v; INSERT OVERWRITE DIRECTORY '/u' SELECT v FROM s.x
  expect: { edges: [[daily.r, check.d.u]] }

a_program_proves_nothing:
  files:
    sqldag.yml: "{schedule: {files: [sh]}, tables: {d.t: {key: [id]}}}"
    daily/w.sh: spark-sql -e "INSERT OVERWRITE TABLE d.t SELECT DISTINCT id FROM s.x"
  expect: { edges: [[daily.w, check.d.t]] }

storing_may_merge_the_values_of_a_key:
  files:
    sqldag.yml: "tables: {d.t: {key: [id]}}"
    daily/w.sql: "CREATE TABLE IF NOT EXISTS s.x (id STRING, v STRING, tags ARRAY<STRING>); @@"
  variants:
    - >-
      CREATE TABLE IF NOT EXISTS d.t (id STRING) PARTITIONED BY (v STRING) STORED AS ORC;
      INSERT OVERWRITE TABLE d.t PARTITION (v) SELECT id, v FROM s.x GROUP BY id, v
    - CREATE TABLE IF NOT EXISTS d.t (id STRING) STORED AS TEXTFILE; INSERT OVERWRITE TABLE d.t SELECT DISTINCT id FROM s.x
    - >-
      CREATE TABLE IF NOT EXISTS d.t (id STRING) STORED AS ORC;
      INSERT OVERWRITE TABLE d.t SELECT CAST(tags AS STRING) FROM s.x GROUP BY tags
  expect: { edges: [[daily.w, check.d.t]] }

what_the_writer_makes_of_a_checked_table_waits_too:
  files:
    sqldag.yml: "tables: {d.t: {key: [id]}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x; INSERT OVERWRITE TABLE d.n SELECT count(*) AS n FROM d.t
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT n FROM d.n
  expect: { edges: [[check.d.t, daily.r]] }

each_written_partition_must_have_rows:
  files:
    sqldag.yml: "tables: {d.t: {not_empty: true}}"
    daily/a.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}', channel = 'app') SELECT id FROM s.x
    daily/b.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}', channel = 'web') SELECT id FROM s.y
  expect: { says: { render check.d.t: ["`channel` = 'app') counted", "`channel` = 'web') counted"] } }

not_empty_over_all_days_is_reported:
  files:
    sqldag.yml: "tables: {d.t: {not_empty: true}}"
    daily/w.sql: INSERT OVERWRITE TABLE d.t PARTITION (dt) SELECT id, dt FROM s.x WHERE dt >= date_sub('${ds}', 3)
  expect: { says: { check: ["`not_empty` counts every day of d.t"] } }

a_source_with_no_ddl_is_checked_on_the_day_that_all_readers_ask_for:
  files:
    sqldag.yml: "tables: {s.x: {key: [id]}}"
    daily/r.sql: INSERT OVERWRITE TABLE d.u SELECT id FROM s.x WHERE biz_date = '${ds}'
  expect: { says: { render check.s.x --date 2026-03-02: ["`biz_date` = '2026-03-01'"] } }
