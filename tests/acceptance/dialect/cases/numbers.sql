-- Arithmetic, rounding, casts and the functions of numbers.
select id, qty * total * (1 - coalesce(fee, 0) / 100) from sales
select round(0.5), round(-1.5), round(2.675, 2), round(1250, -2), trunc(-2.79, 1), ceiling(-0.2), floor(-0.2)
select id, round(total / 1.07, 2), total - round(total / 1.07, 2), floor(cents / 7.0 * 7) from sales
select 1 / 73210.0 * 1e13, round(2 / 3.0 * 1e12, 2), 1e-30 * 1e25, 10.0 / 4, 1e40 + 1
select id, (total / 3) * (fee / 7) * (qty / 11.0) * 1000000 from sales
select id, cents«‖::numeric» / 100, qty«‖::numeric» / 3 from sales
select id, div(cents, 100), cents % 100, mod(total, 2), div(total, 0.3), sign(total), sign(qty), sign(-2.5::float8) from sales
select id, floor(cents / 60.0), cents % 60 from sales
select id, (extract(month from day) / 3)::int, ceil(extract(month from day) / 3) from sales
select -2 ^ 2, 2 ^ 3 ^ 2, - 3 % 2, 2 + 3 * 4 || 'x', 5 & 3, 5 | 3, 5 # 3, ~5, 1 << 4, 256 >> 2
select power(2, 10), pow(2, -2), power(1.5, 2), round(2.5 * power(1.1, 2), 2), power(0.0, 0), power(8.0, 1 / 3.0), power(-2.0, 3)
select id, ln(price), log(price), log10(price), log(2, price), exp(kilos), sqrt(price), sqrt(stock), cbrt(stock) from items
select floor(log(1000.0)), floor(log(2, 8)), floor(log(10, 1000)), ln(1.0), exp(0), exp(1.0)
select sin(1), cos(1), tan(1), cot(1), asin(0.5), acos(0.5), atan(2), atan2(1, 2), pi(), degrees(1), radians(90)
select sinh(1), cosh(1), tanh(1), asinh(1), acosh(2), atanh(0.5), random() between 0 and 1
select gcd(12, -18), lcm(4, 6), gcd(0, 0), factorial(10), abs(-3), abs(-3.50), abs(-2::float8), trim_scale(1.500)::text
select id, width_bucket(total, 0, 5000, 4), width_bucket(qty, 8, 0, 4), width_bucket(total::float8, -10, 10, 3) from sales
select id, total::int, total::bigint, total::numeric(7,0), total::real::float8, fee::numeric, qty::smallint from sales
select '12.50'::numeric::text, ' 42 '::int, '1e3'::float8, '12.345'::numeric(10,2), 'NaN'::float8, '-Infinity'::float8
select id, zip::int, zip::numeric * 1.5, zip::numeric::text from buyers
select 'y'::boolean, 'OFF'::boolean, 2::boolean, true::int, false::text, 0.1::real + 0.2::real, 0.1::float8::numeric
select 1e15::float8::text, 123456789012345::float8::text, 0.0001::float8::text, 0.00001::float8::text, 1234567::real::text
select 0.0::float8 = -0.0::float8, 'NaN'::float8 = 'NaN'::float8, 'NaN'::float8 > 1e300::float8, 9007199254740993 = 9007199254740992.0
select id, '$' || coalesce(fee, 0), (case when qty > 3 then 1 else 2.50 end * 1.5)::text, greatest(fee, 3)::text from sales
select 'x' || v from (values (1), (2.5), (3.125)) t(v)
select status, 'fees ' || sum(coalesce(fee, 0)), 'mean ' || avg(qty), 'mean ' || avg(total) from sales group by 1
select id, round(total, qty % 3)::text, round(qty, 2)::text, trunc(total, -1)::text from sales
select id, to_char(total, 'FM$999,990.00'), to_char(total, '9999.9'), to_char(qty, '00'), to_char(fee, 'FM0.99'), to_char(total, '99') from sales
select to_char(-0.004, '0.00'), to_char(0, '9.99'), to_char(0, 'FM9.99'), to_char(12.5::float8, '990.00'), to_char(5, '"No. "FM000')
select to_number('12,345.6', '99,999.9'), to_number('-7', '99'), to_number('$1,000.25', '$9,999.99')
select count(*) from sales where total > '100.505' and qty in ('1', '2') and fee <> '0'
select id from sales where qty <> 0 and total / qty > 100
select id, qty = 0 or total / qty > 100, case when qty = 0 then 0 else total / qty end from sales
select id from (select id, total / qty as each from sales where qty > 0) t where each > 100
select id from sales where memo ~ '^\d+$' and memo::int > 1
select case when $n = 0 then null else 100.0 / $n end, $r * qty from sales -- {"params": {"n": ["integer", 0], "r": ["decimal", "0.075"]}}
select count(*) from sales where fee = any($fees) and qty <> all($counts) -- {"params": {"fees": ["decimal", ["2.5", "4.95"]], "counts": ["integer", [1, 2]]}}
select (cents / 250) * 250 from sales -- {"refusal": "div(a, n) * n"}
select cents / 60, cents % 60 from sales -- {"refusal": "div(a, n)"}
select (cents / 100)::int from sales -- {"refusal": "div(a, b)"}
select (q + 1)::int from (select qty / 2 as q from sales) t -- {"refusal": "div(a, b)"}
select total / (qty - qty) from sales -- {"refusal": "nullif"}
select 9223372036854775807 + qty from sales -- {"refusal": "overflow"}
select (cents * 1000)::smallint from sales -- {"refusal": "bigint"}
select sqrt(total) from sales -- {"refusal": "negative"}
select 'root ' || sqrt(price) from items -- {"refusal": "round(x, 2)"}
select price::money from items -- {"refusal": "numeric(18,2)"}
select to_char(total, 'L999') from sales -- {"refusal": "double quotes"}
select to_char(total, 'YYYY') from sales -- {"refusal": "FM999,990.00"}
select memo::int from sales -- {"refusal": "is not an integer"}
