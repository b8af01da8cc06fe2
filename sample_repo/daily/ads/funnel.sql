-- 转化漏斗
INSERT OVERWRITE TABLE ads.funnel PARTITION (dt = '${ds}')
SELECT v.channel, count(*) AS visitors, sum(v.saw_product) AS saw_product, sum(v.saw_cart) AS saw_cart, count(b.user_id) AS buyers
FROM dws.visits v
LEFT JOIN (SELECT DISTINCT user_id FROM dws.order_totals WHERE dt = '${ds}') b ON b.user_id = v.user_id
WHERE v.dt = '${ds}'
GROUP BY v.channel;
