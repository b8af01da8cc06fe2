# Generated rows. An order with two payments counts both, and one with none counts 0.
task: daily.dws.order_totals
date: 2026-03-02
given:
  dwd.orders:
    - { order_id: 1, region: north, dt: 2026-03-01 }
    - { order_id: 2, region: south, dt: 2026-03-01 }
  dwd.payments:
    - { order_id: 1, method: card, amount: 250, dt: 2026-03-01 }
    - { order_id: 1, method: voucher, amount: 50, dt: 2026-03-01 }
expect:
  dws.order_totals:
    - { order_id: 1, paid: 300, refunded: 0 }
    - { order_id: 2, paid: 0, refunded: 0 }
