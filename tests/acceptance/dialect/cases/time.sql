-- Dates, instants, intervals and series.
select id, day + 45, day - qty, sent::date - day, sent - made, age(sent, made), age(made, sent) from sales
select id, day + interval '1 month', day - interval '1 year 1 day', day + interval '36 hours', day + qty * interval '1 day' from sales
select id, paid_at + interval '1 day', paid_at + interval '24 hours', paid_at - interval '1 month' from sales -- {"zone": "America/New_York"}
select id, paid_at + interval '1 day', date_trunc('day', paid_at + interval '1 day'), day + 1 > paid_at from sales -- {"zone": "America/Santiago"}
select timestamptz '2024-03-09 02:30' + interval '1 day', timestamptz '2024-11-02 01:30' + interval '1 day', timestamptz '2024-11-03 01:30' -- {"zone": "America/New_York"}
select id, made::text, paid_at::text, cast(day as varchar(7)), made::timestamp(0), made::time(1), (sent - made)::text from sales -- {"zone": "Asia/Kolkata"}
select '2024-06-01T23:30:00-08:00'::date, '2024-06-01T23:30:00-08:00'::timestamp, '2024-06-01T23:30:00Z'::timestamptz, '2024-06-01 12:00 Europe/Paris'::timestamptz -- {"zone": "Asia/Tokyo"}
select date '20240305', date '2024/3/5', date 'March 5, 2024', date '5 Mar 2024', timestamp '2024-03-05 1:02 pm', timestamp '2024-03-05 24:00', time '7:05:01.5'
select count(*) from sales where made < '9999-12-31' and day > '0001-01-01' and paid_at < date '9999-12-31'
select id, extract(second from made), extract(milliseconds from made), extract(microseconds from made), date_part('second', made), extract(epoch from made), extract(epoch from day) from sales
select id, extract(isoyear from day), extract(week from day), extract(dow from day), extract(century from day), extract(decade from day), extract(millennium from day), extract(timezone_hour from paid_at) from sales -- {"zone": "Europe/Paris"}
select extract(epoch from interval '1 year 1 month 1 day'), extract(hour from interval '50 hours'), extract(month from interval '-14 months'), extract(minute from time '10:42')
select id, date_trunc('week', day), date_trunc('quarter', made), date_trunc('HOUR', paid_at), date_trunc('decade', made), date_trunc('month', day)::text from sales -- {"zone": "Asia/Kathmandu"}
select id, date_trunc($unit, day), date_trunc(case when qty > 4 then 'year' else 'day' end, made) from sales -- {"params": {"unit": ["text", "month"]}}
select id, date_bin('90 minutes', paid_at, timestamptz '2020-01-01'), date_bin('7 days', made, timestamp '2030-01-01') from sales
select id, paid_at at time zone $zone, made at time zone $zone, timezone('CET', paid_at), paid_at at time zone interval '-3 hours', day at time zone 'UTC' from sales -- {"zone": "Europe/Paris", "params": {"zone": ["text", "america/new_york"]}}
select id, paid_at at time zone '«+02:00‖-02:00»', paid_at at time zone case when qty > 3 then 'Asia/Tokyo' else 'PST' end from sales
select id, to_char(paid_at, 'Dy DD Mon YYYY HH24:MI TZ OF'), to_char(day, 'FMMonth FMDDth, "week" IW'), to_char(made, 'HH:MI PM FF2 Y,YYY CC BC') from sales -- {"zone": "Europe/Paris"}
select to_char(day, case $by when 'month' then 'YYYY-MM' else 'YYYY' end), count(*) from sales group by 1 -- {"params": {"by": ["text", "month"]}}
select id, to_char(day, '«%Y-%m‖YYYY-MM»'), to_char(sent - made, 'DD "days" HH24:MI'), to_char(made::time, 'HH12:MI am') from sales
select to_date('31/01/2024', 'DD/MM/YYYY'), to_date('2024-03', 'YYYY-MM'), to_date('240305', 'YYMMDD'), to_date('5 march 2024', 'DD Month YYYY'), to_date('2024-10', 'IYYY-IW'), to_date('2024 060', 'YYYY DDD'), to_date('5.3.2024 10:00', 'DD-MM-YYYY')
select to_timestamp('2024-03-10 02:30', 'YYYY-MM-DD HH24:MI'), to_timestamp('12:05:09.5 AM 1/2/2024', 'HH:MI:SS.MS AM MM/DD/YYYY'), to_timestamp('2024-01-01 10:00 -03:30', 'YYYY-MM-DD HH24:MI TZH:TZM'), to_timestamp(1700000000.5) -- {"zone": "America/New_York"}
select make_date(2024, 2, 29), make_time(8, 15, 23.5), make_timestamp(2024, 3, 10, 2, 30, 0), make_timestamptz(2024, 7, 1, 9, 0, 0), make_timestamptz(2024, 7, 1, 9, 0, 0, 'Asia/Tokyo'), make_interval(1, 2, 3, 4, 5, 6, 7.5)::text, make_interval(weeks => 2) -- {"zone": "Europe/Paris"}
select interval '1 mon - 1 day'::text, interval '2h 5m'::text, interval '3 days ago'::text, interval '1.5 years'::text, interval 'P1Y2M3DT4H5M'::text, interval '1 02:03:04'::text, interval '-1 day +02:00'::text, interval '90'::text, interval '3' day::text
select (interval '1 month' * 1.5)::text, (interval '1 day' / 7)::text, (2.5 * interval '1 hour')::text, justify_days(interval '65 days')::text, justify_interval(interval '1 mon -1 hour')::text, justify_hours(interval '-50 hours')::text
select count(*) filter (where sent - made > '2 days'), count(*) filter (where sent - made between interval '0' and interval '24 hours'), sum(sent - made)::text, avg(sent - made)::text from sales
select sent - made, count(*) from sales group by 1 order by 1
select id, extract(year from age(date '2030-06-15', born)), age(born) = age(current_date, born), date(born + time '10:00') from buyers
select now()::date = current_date, localtimestamp::date = 'today'::date, statement_timestamp() >= transaction_timestamp(), date_trunc('year', current_timestamp) -- {"zone": "Pacific/Kiritimati"}
select id from sales where paid_at >= $since and made < $since + interval '7 days' and day <> $day -- {"zone": "America/New_York", "params": {"since": ["timestamp", "2024-03-03T07:30:00Z"], "day": ["date", "2024-03-09"]}}
select id, (day, day + 2) overlaps (date '2024-03-10', interval '1 day'), (made, sent) overlaps (timestamp '2024-03-10', timestamp '2024-11-03') from sales
select generate_series(1, 3), generate_series(10, 40, 10) -- {"ordered": true}
select id, generate_series(1, qty) from sales where id < 6
select d from generate_series(date '2024-01-31', date '2024-05-01', '1 month') as d -- {"ordered": true}
select d, d::text from generate_series(timestamptz '2024-03-08 02:30', timestamptz '2024-03-12', interval '1 day') d -- {"zone": "America/New_York"}
select count(*), max(d) from generate_series($a, $b, interval '1 day') g(d) -- {"zone": "America/Santiago", "params": {"a": ["date", "2024-09-01"], "b": ["date", "2024-09-20"]}}
select m::date, count(id) from generate_series((select date_trunc('month', min(day)) from sales), (select max(day) from sales), '1 month') m left join sales on date_trunc('month', day) = m group by 1
select * from generate_series(0, 1, 0.25) a, generate_series(5, 1, -2) with ordinality b(n, position)
select generate_series from generate_series(3, 1) union all select n from generate_series(1, null) n
select '31/01/2024'::date -- {"refusal": "to_date"}
select to_date('2024-02-30', 'YYYY-MM-DD') -- {"refusal": "follows the pattern"}
select paid_at at time zone 'Europe/Pari' from sales -- {"refusal": "Europe/Paris"}
select date_trunc('mnth', day) from sales -- {"refusal": "month"}
select count(*) from sales where day > 20240101 -- {"refusal": "cannot be compared with a number"}
select generate_series(1, 5, 0) -- {"refusal": "zero"}
select datediff(day, sent) from sales -- {"refusal": "subtract"}
select d from generate_series(date '2025-11-02', date '2025-11-03', interval '1 hour') d -- {"zone": "America/New_York"}
