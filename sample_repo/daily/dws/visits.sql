-- 访问汇总
INSERT OVERWRITE TABLE dws.visits PARTITION (dt = '${ds}')
SELECT user_id, channel, max(IF(page = 'product', 1, 0)) AS saw_product, max(IF(page = 'cart', 1, 0)) AS saw_cart
FROM dwd.page_views
WHERE dt = '${ds}'
GROUP BY user_id, channel;
