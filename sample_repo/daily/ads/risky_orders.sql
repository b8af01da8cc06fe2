-- sqldag: {owner: risk}
-- 风险订单
INSERT OVERWRITE TABLE ads.risky_orders PARTITION (dt = '${ds}')
SELECT o.order_id, o.ip_city, o.ip_risk, t.paid
FROM dwd.orders o
JOIN dws.order_totals t ON t.order_id = o.order_id AND t.dt = '${ds}'
WHERE o.dt = '${ds}' AND o.ip_risk > 0.8;
