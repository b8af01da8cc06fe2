id: layer-order
severity: warning
summary: A table that reads from a later layer
parameters:
  layers: { default: [], meaning: "the layers, from the sources to the reports" }
explanation: |
  Layers keep chains short and cycles out only while data flows one way. The rule is silent until `layers` is
  set. A table is in a layer if its database has the layer's name, or its own name starts with that name and
  `_`; a layer may also be a glob over tables.
bad:
  sqldag.yml: |
    rules:
      layer-order: { layers: [ods, dwd, ads] }
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ads.revenue;
good:
  sqldag.yml: |
    rules:
      layer-order: { layers: [ods, dwd, ads] }
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
