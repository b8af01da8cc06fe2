-- 退款原因
INSERT INTO TABLE ads.refund_log PARTITION (dt = '${ds}')
SELECT reason, count(*) AS refunds, sum(amount) AS amount
FROM dwd.refunds
WHERE dt = '${ds}'
GROUP BY reason;
