id: stale-setting
severity: warning
summary: A setting that names no task, table or rule
explanation: |
  After a rename, the old name's `core`, `deadline` or `ignore` applies to nothing, in silence. A stale
  `depends_on` is an error, since an edge that was asked for is missing. Entries of the baseline whose finding
  is gone are reported under this rule too.
bad:
  sqldag.yml: |
    tasks:
      daily.order: { core: true }
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
good:
  sqldag.yml: |
    tasks:
      daily.orders: { core: true }
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
