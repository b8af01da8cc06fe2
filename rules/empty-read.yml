id: empty-read
severity: warning
summary: A read that can find none of the rows that tasks write
explanation: |
  When a filter rules out every task that fills a table, the reader waits for none of them. Most often a
  partition's value is mistyped. If those partitions really come from outside, name the table under `sources`.
  The rule also finds a reader that runs after another task has emptied the table, and one that reads a day or an hour
  in which its writer is not due, such as a daily reader of a weekly partition. It also finds a reader that spells the
  day otherwise than its writer, as `2026-03-01` against `20260301`, or that asks for `'042'` where the writer's unquoted
  `042` has stored `42`. So is a `${ds}` without quotes, which the engine takes for a subtraction.
bad:
  daily/app.sql: |
    INSERT OVERWRITE TABLE dwd.orders PARTITION (channel = 'app')
    SELECT id FROM ods.app_orders;
  daily/report.sql: |
    INSERT OVERWRITE TABLE ads.app_orders
    SELECT id FROM dwd.orders WHERE channel = 'apq';
good:
  daily/app.sql: |
    INSERT OVERWRITE TABLE dwd.orders PARTITION (channel = 'app')
    SELECT id FROM ods.app_orders;
  daily/report.sql: |
    INSERT OVERWRITE TABLE ads.app_orders
    SELECT id FROM dwd.orders WHERE channel = 'app';
