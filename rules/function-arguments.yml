id: function-arguments
severity: error
summary: A built-in function with the wrong arguments
explanation: |
  The call has too many or too few arguments, or one of a type that the function does not take. A generator may also
  have more or fewer names than it gives columns. If your cluster replaces a built-in function with its own, name
  it under `functions` in sqldag.yml, and its calls are left alone.
bad:
  daily/sales.sql: |
    INSERT OVERWRITE TABLE dws.sales
    SELECT id, date_add('${ds}') FROM ods.orders;
good:
  daily/sales.sql: |
    INSERT OVERWRITE TABLE dws.sales
    SELECT id, date_add('${ds}', 1) FROM ods.orders;
