id: unused-input
severity: warning
summary: A CTE or outer join that adds a wait and no data
explanation: |
  The task waits for a table, and fails with it, though none of its output depends on that table.
bad:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT o.id FROM ods.orders o LEFT JOIN ods.users u ON u.id = o.user_id;
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT o.id FROM ods.orders o;
