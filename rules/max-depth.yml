id: max-depth
severity: error
summary: A chain of tasks that is too long
parameters:
  limit: { default: 10, meaning: the most tasks that one chain may have }
explanation: |
  Each step of a chain adds its start-up, its wait for a slot and its chance of failing, and no cluster can run
  the steps side by side. A chain is reported once, at the read that takes it past the limit.
bad:
  sqldag.yml: |
    rules:
      max-depth: { limit: 2 }
  daily/a.sql: |
    INSERT OVERWRITE TABLE dw.a
    SELECT id FROM ods.orders;
  daily/b.sql: |
    INSERT OVERWRITE TABLE dw.b
    SELECT id FROM dw.a;
  daily/c.sql: |
    INSERT OVERWRITE TABLE dw.c
    SELECT id FROM dw.b;
good:
  sqldag.yml: |
    rules:
      max-depth: { limit: 2 }
  daily/a.sql: |
    INSERT OVERWRITE TABLE dw.a
    SELECT id FROM ods.orders;
  daily/b.sql: |
    INSERT OVERWRITE TABLE dw.b
    SELECT id FROM dw.a;
  daily/c.sql: |
    INSERT OVERWRITE TABLE dw.c
    SELECT id FROM dw.a;
