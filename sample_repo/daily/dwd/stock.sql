-- 库存: all depots together.
INSERT OVERWRITE TABLE dwd.stock PARTITION (dt = '${ds}')
SELECT sku, sum(on_hand) AS on_hand
FROM ods.stock
WHERE dt = '${ds}'
GROUP BY sku;
