a_scratch_database_that_the_project_uses_is_refused:
  files:
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  expect:
    says:
      try --scratch d: [cannot be the scratch database]
      try --scratch S: [cannot be the scratch database]
      try --scratch default: [cannot be the scratch database]
      try --scratch spark_catalog.d: [cannot be the scratch database]

a_change_of_a_comment_starts_no_engine:
  files:
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  edits:
    daily/w.sql: "-- 注释\nINSERT OVERWRITE TABLE d.t SELECT id FROM s.x"
  expect: { says: { try --base main: [affects no task] } }

fixtures_are_no_tasks:
  files:
    sqldag.yml: "schedule: { daily: { paths: ['**'] } }"
    w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
    fixtures/rows.sql: INSERT INTO s.x VALUES (1)
  expect: { says: { check: ["Checked 1 task: 0 errors, 0 warnings"] } }

a_scheduled_folder_may_be_called_fixtures:
  files:
    sqldag.yml: "schedule: { daily: { paths: [fixtures] } }"
    fixtures/matches.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
  expect: { says: { check: ["Checked 1 task"] } }

a_bad_fixture_is_refused_at_its_line:
  files:
    ddl/s.sql: CREATE TABLE s.x (id INT, price DECIMAL(4, 2)) PARTITIONED BY (dt STRING)
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
    fixtures/s.x.csv: "@@"
  variants: ["id,dt\nx,1", "price,dt\n1.234,1", "id,prise,dt\n1,1,1", "id\n1", "id,dt\n1", "id,id,dt\n1,1,1"]
  expect: { says: { try: ["fixtures/s.x.csv:"] } }

a_bad_test_is_refused_at_its_line:
  files:
    ddl/s.sql: CREATE TABLE s.x (id INT, tags ARRAY<INT>); CREATE TABLE d.t (id INT)
    daily/w.sql: INSERT OVERWRITE TABLE d.t SELECT id FROM s.x
    tests/w.yml: "task: daily.w\n@@"
  variants:
    - "expect: { d.u: [] }"
    - "expect: { d.t: [{ di: 1 }] }"
    - "expect: { d.t: [{ id: 1.5 }] }"
    - "expected: { d.t: [] }"
    - "given: { s.y: [] }\nexpect: { d.t: [] }"
    - "given: { s.x: [{ tags: { a: 1 } }] }\nexpect: { d.t: [] }"
  expect: { says: { test: ["tests/w.yml:2:"] } }
