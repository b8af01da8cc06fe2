id: conflicting-writers
severity: warning
summary: Two tasks that may overwrite the same rows in no fixed order
explanation: |
  Whichever runs last wins, and that changes from night to night. The same goes for two scripts that can run at
  once and use one name for a scratch table.
bad:
  daily/app.sql: |
    INSERT OVERWRITE TABLE dwd.events PARTITION (dt = '${ds}')
    SELECT id FROM ods.app_log;
  daily/web.sql: |
    INSERT OVERWRITE TABLE dwd.events PARTITION (dt = '${ds}')
    SELECT id FROM ods.web_log;
good:
  daily/app.sql: |
    INSERT OVERWRITE TABLE dwd.events PARTITION (dt = '${ds}', channel = 'app')
    SELECT id FROM ods.app_log;
  daily/web.sql: |
    INSERT OVERWRITE TABLE dwd.events PARTITION (dt = '${ds}', channel = 'web')
    SELECT id FROM ods.web_log;
