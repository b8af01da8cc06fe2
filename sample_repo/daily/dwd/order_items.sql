-- 订单商品明细
INSERT OVERWRITE TABLE dwd.order_items PARTITION (dt = '${ds}')
SELECT i.order_id, i.sku, p.category, i.quantity, i.quantity * i.price AS sales, i.quantity * p.cost AS cost
FROM ods.order_items i
JOIN dim.products p USING (sku)
WHERE i.dt = '${ds}';
