id: cycle
severity: error
summary: Tasks that wait for each other
explanation: |
  No task of a cycle can start. The finding shows the shortest loop, with each read that forms it.

  Often one of the reads wants yesterday's data: filter on the partition, or list the table under
  `reads_previous`. Where two scripts both read and write one table, `depends_on` says which goes first.
bad:
  daily/users.sql: |
    INSERT OVERWRITE TABLE dwd.users PARTITION (dt = '${ds}')
    SELECT id FROM dws.scores WHERE dt = '${ds}';
  daily/scores.sql: |
    INSERT OVERWRITE TABLE dws.scores PARTITION (dt = '${ds}')
    SELECT id FROM dwd.users WHERE dt = '${ds}';
good:
  daily/users.sql: |
    INSERT OVERWRITE TABLE dwd.users PARTITION (dt = '${ds}')
    SELECT id FROM dws.scores WHERE dt = date_sub('${ds}', 1);
  daily/scores.sql: |
    INSERT OVERWRITE TABLE dws.scores PARTITION (dt = '${ds}')
    SELECT id FROM dwd.users WHERE dt = '${ds}';
