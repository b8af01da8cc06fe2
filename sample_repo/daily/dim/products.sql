-- 商品维表
INSERT OVERWRITE TABLE dim.products
SELECT sku, title, category, cost
FROM ods.products
WHERE dt = '${ds}';
