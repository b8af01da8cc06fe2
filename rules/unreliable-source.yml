id: unreliable-source
severity: warning
summary: A core task that waits for an unreliable source
explanation: |
  A core report is only as punctual as the least punctual source that it waits for. The finding shows the chain,
  and a verdict.

  `needed`: the source feeds a column that the task uses, or decides which rows it sees. Reading the source's
  partition of the day before buys a day.

  `avoidable`: the source enters by the optional side of an outer join or by a scalar subquery, and feeds only
  columns that the task never uses. The finding names the table to split and the columns to move.

  `unknown`: a schema or a command hides the answer, and the finding says which.
bad:
  sqldag.yml: |
    sources:
      vendor.rates: { unreliable: true }
    tasks:
      daily.revenue: { core: true }
  daily/revenue.sql: |
    INSERT OVERWRITE TABLE ads.revenue
    SELECT rate FROM vendor.rates WHERE dt = '${ds}';
good:
  sqldag.yml: |
    sources:
      vendor.rates: { unreliable: true }
    tasks:
      daily.revenue: { core: true }
  daily/revenue.sql: |
    INSERT OVERWRITE TABLE ads.revenue
    SELECT rate FROM vendor.rates WHERE dt = date_sub('${ds}', 1);
