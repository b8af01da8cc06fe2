a_reader_of_a_day_that_the_writer_skips:
  files:
    sqldag.yml: "tasks: { daily.w: { cron: '@@' } }"
    daily/w.sql: INSERT OVERWRITE TABLE dw.t PARTITION (dt = '${ds}') SELECT id FROM ods.s WHERE dt = '${ds}'
    daily/r.sql: INSERT OVERWRITE TABLE ads.r SELECT id FROM dw.t WHERE dt = '${ds}'
  variants: ["30 3 * * MON-FRI", "0 2 1,15 * *", "0 2 1 1,4,7,10 *", "@yearly", "0 2 L * *", "0 2 * * 1#1"]
  expect:
    edges: [[daily.w, daily.r]]
    findings: [empty-read]

a_reader_that_always_finds_a_run:
  files:
    sqldag.yml: "tasks: { daily.w: { cron: '30 3 * * MON-FRI' }, @@ }"
    daily/w.sql: INSERT OVERWRITE TABLE dw.t PARTITION (dt = '${ds}') SELECT id FROM ods.s WHERE dt = '${ds}'
    daily/r.sql: INSERT OVERWRITE TABLE ads.r SELECT id FROM dw.t WHERE dt BETWEEN date_sub('${ds}', ${back}) AND '${ds}'
  variants:
    - "daily.r: { cron: '0 4 * * TUE,THU', vars: { back: 0 } }"
    - "daily.r: { vars: { back: 2 } }"
  expect:
    no_findings: [empty-read]

two_writers_share_the_week:
  files:
    sqldag.yml: "tasks: { daily.a: { cron: '0 2 * * MON-FRI' }, daily.b: { cron: '0 2 * * SAT,SUN' } }"
    daily/a.sql: INSERT OVERWRITE TABLE dw.t PARTITION (dt = '${ds}') SELECT id FROM ods.s WHERE dt = '${ds}'
    daily/b.sql: INSERT OVERWRITE TABLE dw.t PARTITION (dt = '${ds}') SELECT id FROM ods.u WHERE dt = '${ds}'
    daily/r.sql: INSERT OVERWRITE TABLE ads.r SELECT id FROM dw.t WHERE dt = '${ds}'
  expect:
    edges: [[daily.a, daily.r], [daily.b, daily.r]]
    no_findings: [empty-read, conflicting-writers]

the_proof_counts_only_the_days_that_are_due:
  files:
    sqldag.yml: "tasks: { daily.w: { cron: '0 2 * * MON' }, daily.r: { cron: '0 2 * * THU' } }"
    daily/w.sql: INSERT OVERWRITE TABLE dw.t PARTITION (dt = '${ds}') SELECT 1 AS id
    daily/r.sql: INSERT OVERWRITE TABLE ads.r SELECT id FROM dw.t WHERE dt BETWEEN date_sub('${ds}', 6) AND '${ds}'
  expect:
    graph: ["w ~> r [3,3]"]

plans_follow_the_cron:
  files:
    sqldag.yml: |
      tasks:
        daily.w: { cron: "30 3 * * TUE,THU", deadline: "06:00" }
        daily.twice: { cadence: hourly, cron: "5 2,14 * * *" }
    daily/w.sql: INSERT OVERWRITE TABLE dw.t PARTITION (dt = '${ds}') SELECT id FROM ods.s WHERE dt = '${ds}'
    daily/twice.sql: INSERT OVERWRITE TABLE dw.u PARTITION (dt = '${ds}') SELECT id FROM ods.s
  expect:
    says:
      deadlines --date 2026-03-03: ["03:40"]
      rerun daily.w --date 2026-03-02..2026-03-08 --until 2026-03-09: [2026-03-03, 2026-03-05]
      rerun daily.twice --date 2026-03-03T00..2026-03-03T23 --until 2026-03-09: [2026-03-03T02, 2026-03-03T14]
    never_says:
      rerun daily.w --date 2026-03-02..2026-03-08 --until 2026-03-09: [Run day 2026-03-04]
      rerun daily.twice --date 2026-03-03T00..2026-03-03T23 --until 2026-03-09: [2026-03-03T03]

a_task_that_can_only_fail:
  files:
    sqldag.yml: "schedule: { files: [sql, py] }\n@@"
    daily/w.sql: INSERT OVERWRITE TABLE dw.t SELECT 1 AS id
    daily/p.py: "import sys\nif len(sys.argv) > 1:\n    sys.exit(2)\nspark.sql('INSERT INTO dw.p SELECT 1')"
  variants:
    - "tasks: { job.x: { command: \"echo 'this job needs a command' >&2; exit 1\" } }"
    - "tasks: { daily.p: { args: [x] } }"
    - "tasks: { daily.p: { folder: nowhere } }"
    - "undecided: [the job x runs only after a failure]"
  expect:
    findings: [cannot-run]
    says: { generate: ["error[cannot-run]", Nothing was written] }

options_name_the_database:
  files:
    sqldag.yml: "tasks: { daily.w: { engine: @@ } }"
    daily/w.sql: INSERT OVERWRITE TABLE t SELECT 1 AS id
    daily/r.sql: INSERT OVERWRITE TABLE ads.r SELECT id FROM dw.t
  variants:
    - "{ options: [--database, dw] }"
    - "{ program: beeline, options: [-u, 'jdbc:hive2://localhost:10000/dw;auth=none'] }"
  expect:
    edges: [[daily.w, daily.r]]
