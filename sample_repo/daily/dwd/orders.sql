-- 订单明细, with the vendor's opinion of each buyer's address.
INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
SELECT o.order_id, o.user_id, u.region, o.campaign_id, r.city AS ip_city, r.risk AS ip_risk
FROM ods.orders o
JOIN dim.users u ON u.user_id = o.user_id
LEFT JOIN vendor.ip_risk r ON r.ip = o.ip AND r.dt = '${ds}'
WHERE o.dt = '${ds}' AND o.status <> 'test';
