# Generated rows. Refunds come off, and a region that sold nothing the day before has no figure for it.
task: daily.ads.revenue
date: 2026-03-02
given:
  dws.region_sales:
    - { region: north, orders: 2, paid: 100.50, refunded: 10, dt: 2026-03-01 }
    - { region: south, orders: 1, paid: 40, refunded: 0, dt: 2026-03-01 }
    - { region: north, orders: 1, paid: 70, refunded: 0, dt: 2026-02-28 }
expect:
  ads.revenue:
    - { region: north, net: 90.50, net_day_before: 70 }
    - { region: south, net: 40, net_day_before: null }
