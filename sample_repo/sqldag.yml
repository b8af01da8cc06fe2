# A small online shop's warehouse. The shop, its data and its run history are all generated.
version: 1
name: shop
timezone: Asia/Shanghai
schedule:
  start: "00:30"
  files: [sql, sh, j2]
  hourly: { paths: ["hourly/**"], minute: 15 }
fixtures: ["seed/**"]
vars:
  month_start: { months: -1, start_of: month }
rules:
  layer-order: { layers: [ods, dim, dwd, dws, ads] }
sources:
  "ods.*": { ready_by: "01:00", timeout: 3h, owner: platform, sensor: { command: "bin/ingest-done {table} {ds}" } }
  ods.page_views: { ready_by: "01:45" }
  ods.searches: { cadence: hourly, sensor: { command: "bin/ingest-done {table} {ds} {hour}" } }
  "vendor.*":
    unreliable: true
    ready_by: "02:30"
    timeout: 6h
    owner: platform
    sensor: { command: "bin/ingest-done {table} {ds}" }
tables:
  ods.orders: { key: [order_id] }
  dws.visits: { key: [user_id, channel] }
checks: ["checks/**"]
tasks:
  "daily.*": { retries: 2, retry_delay: 5m, timeout: 2h, owner: warehouse }
  "hourly.*": { retries: 2, retry_delay: 2m, timeout: 30m, owner: warehouse }
  "weekly.*": { timeout: 3h, owner: analytics }
  "monthly.*": { timeout: 4h, owner: finance }
  daily.ads.revenue: { core: true, deadline: "06:00", owner: finance }
  daily.ads.marketing_return: { core: true, deadline: "07:00", owner: growth }
  daily.ads.stock_alerts: { deadline: "06:30", owner: supply }
  daily.ads.funnel: { deadline: "07:30", owner: growth }
  hourly.dws.search_misses: { deadline: 40m, owner: supply }
  daily.dws.stock_days: { not_before: "04:00" }
  daily.dwd.page_views:
    instances: { app: { channel: app }, web: { channel: web } }
  monthly.finance_close: { deadline: "06:00" }
