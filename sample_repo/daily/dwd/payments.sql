-- 支付明细: the payment service may send one payment twice.
INSERT OVERWRITE TABLE dwd.payments PARTITION (dt = '${ds}')
SELECT order_id, method, amount
FROM (
  SELECT *, row_number() OVER (PARTITION BY payment_id ORDER BY amount DESC) AS copy
  FROM ods.payments
  WHERE dt = '${ds}'
) p
WHERE copy = 1;
