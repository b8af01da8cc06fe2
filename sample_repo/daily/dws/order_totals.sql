-- 订单汇总: what each order brought in, and what went back.
SET spark.sql.adaptive.enabled=true;

WITH paid AS (
  SELECT order_id, sum(amount) AS amount FROM dwd.payments WHERE dt = '${ds}' GROUP BY order_id
), refunded AS (
  SELECT order_id, sum(amount) AS amount FROM dwd.refunds WHERE dt = '${ds}' GROUP BY order_id
)
INSERT OVERWRITE TABLE dws.order_totals PARTITION (dt = '${ds}')
SELECT o.order_id, o.user_id, o.region, o.campaign_id, coalesce(p.amount, 0) AS paid, coalesce(r.amount, 0) AS refunded
FROM dwd.orders o
LEFT JOIN paid p ON p.order_id = o.order_id
LEFT JOIN refunded r ON r.order_id = o.order_id
WHERE o.dt = '${ds}';
