id: unused-table
severity: off
summary: A table that is written, never read, and not core
explanation: |
  It may be left over, and cost cluster time each night. The rule is off by default, because dashboards and
  people read tables out of sqldag's sight.
bad:
  sqldag.yml: |
    rules:
      unused-table: warning
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
good:
  sqldag.yml: |
    rules:
      unused-table: warning
  daily/orders.sql: |
    -- sqldag: {core: true}
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
