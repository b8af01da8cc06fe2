-- 退款明细
INSERT OVERWRITE TABLE dwd.refunds PARTITION (dt = '${ds}')
SELECT order_id, lower(trim(reason)) AS reason, amount
FROM ods.refunds
WHERE dt = '${ds}' AND amount > 0;
