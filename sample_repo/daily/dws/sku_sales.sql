-- 商品销售汇总
INSERT OVERWRITE TABLE dws.sku_sales PARTITION (dt = '${ds}')
SELECT sku, category, sum(quantity) AS quantity, sum(sales) AS sales, sum(sales - cost) AS margin
FROM dwd.order_items
WHERE dt = '${ds}'
GROUP BY sku, category;
