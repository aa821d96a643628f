-- Order, groups, windows, joins, subqueries and set operations.
select id, upper(status) as status from sales order by case status when 'open' then 1 when 'paid' then 2 else 3 end, id
select id, -total as total from sales order by total, id
select id::text from sales order by id
select made::date, id from sales order by made, id desc
select id from sales order by area desc nulls last, fee nulls first, id offset 2 rows fetch next 5 rows only
select qty from sales order by qty desc fetch first 2 rows with ties
select id from sales order by id limit $most offset $none -- {"params": {"most": ["integer", 3], "none": ["integer", null]}}
select title, row_number() over (), lag(id) over (), sum(stock) over (rows unbounded preceding) from (select * from items order by price desc) t -- {"ordered": true}
select string_agg(title, ','), array_agg(id), json_agg(id) from (select * from items order by price) t
with newest as (select id, buyer_id from sales order by made desc, id) select id, (select name from buyers where id = buyer_id) from newest where id % 2 = 0 -- {"ordered": true}
select id from (select id from sales order by total, id) t limit 4 -- {"ordered": true}
select title, price from items union all select 'Total', sum(price) from items -- {"ordered": true}
select * from ((select status, count(*) from sales group by 1 order by 1) union all select 'All', count(*) from sales) t where count > 0 -- {"ordered": true}
select row_number() over (), v from (select max(id) as v from sales union all select id from items) t -- {"ordered": true}
select distinct on (buyer_id) buyer_id, id from sales order by buyer_id, made desc, id
select distinct status, area from sales order by 2, 1
select count(*), count(fee), count(distinct fee), sum(qty), avg(qty), avg(total), min(day), max(sent), every(qty >= 0), bool_or(fee > 4), bit_and(cents), bit_or(qty), bit_xor(qty) from sales
select count(*), sum(total), avg(qty), max(memo), string_agg(memo, ''), array_agg(id), variance(qty), bool_and(true), regr_count(qty, id), json_agg(id) from sales where id < 0
select status, variance(total), var_samp(qty), var_pop(qty), stddev(total), stddev_samp(qty), stddev_pop(qty::float8) from sales group by 1
select id, variance(qty), stddev_pop(total), var_samp(qty::float8), corr(qty, id), covar_samp(qty, id), regr_slope(qty, id), regr_r2(qty, id) from sales group by 1
select corr(qty, id), covar_pop(qty, id), covar_samp(qty, fee), regr_slope(qty, id), regr_intercept(qty, id), regr_r2(qty, id), regr_avgx(qty, id), regr_avgy(qty, id), regr_sxx(qty, id), regr_syy(qty, id), regr_sxy(qty, id), regr_count(fee, id), corr(1, id), regr_r2(1, id) from sales
select round(avg(x), 2) from (select case when n <= 3 then 2 else 1 end as x from generate_series(1, 600) n) t
select area, percentile_cont(0.35) within group (order by total), percentile_cont(array[0.1, 0.5]) within group (order by qty), percentile_disc(0.5) within group (order by day), percentile_cont(0.5) within group (order by sent - made), mode() within group (order by memo) from sales group by 1
select status, string_agg(distinct area, '/' order by area desc), array_agg(distinct qty), string_agg(memo, '' order by id) filter (where qty > 2), sum(total / qty) filter (where qty <> 0) from sales group by 1
select status, area, sum(total), grouping(status, area) from sales group by rollup (status, area) order by 4, 1, 2
select status, count(*), sum(qty) from sales where id < 0 group by cube (status, area)
select * from (select area, count(*) from sales group by grouping sets ((area), (), ())) t where area is null
select extract(year from day) as y, (qty + 1) * 2, count(*) from sales s group by y, s.qty + 1 having count(*) > 1
select qty % 2 as qty, count(*) from sales group by qty
select 1 from sales having count(*) > 1
select status, rank() over (order by sum(total) desc), sum(sum(total)) over () from sales group by 1
select id, lag(qty, 1, 0.5) over w, lag(fee, 1, total) over w, lead(fee, -1, 0) over w, ntile(5) over w, nth_value(id, 3) over w, first_value(fee) over w, last_value(fee) over (w rows between current row and 2 following) from sales window w as (partition by status order by id)
select id, rank() over (), dense_rank() over (order by area), percent_rank() over (order by qty), cume_dist() over (order by qty), row_number() over (order by id) - 40 from sales
select id, count(*) over (order by paid_at range between interval '3 hours' preceding and current row), sum(qty) over (order by total range between 50 preceding and 0.5 following), sum(qty) over (order by area groups 1 preceding) from sales -- {"zone": "America/New_York"}
select id, max(sent - made) over (order by id rows 2 preceding), stddev(qty) over (order by id rows 2 preceding), sum(fee) over (order by id rows between 2 following and 3 following) from sales
select * from buyers join (select buyer_id as id, qty from sales) s using (id)
select * from (select id, stock from items) i full join (select id + 4 as id, vip from buyers) b using (id)
select id, i.id, b.id from items i right join buyers b using (id)
select * from (select id, qty from sales) s natural left join (select id, stock from items) i
select s.id, i.id from sales s left join items i on i.id = s.item_id and i.price > (select avg(price) from items) and s.buyer_id in (select id from buyers where vip)
select s.id, b.name, i.title from sales s left join (buyers b join items i on i.id = b.id) on b.id = s.buyer_id
select a.id, b.id from buyers a full join buyers b on a.referrer = b.id and a.vip
select id, (select title from items where id = s.item_id), (select count(*) + 1 from sales where total > s.total), (select max(id) from items where id > 99) from sales s
select id, (select total from sales where buyer_id = b.id order by made desc, id limit 1), (select string_agg(memo, ',') from (select memo from sales where buyer_id = b.id order by id desc) m) from buyers b
select id, (select count(*) from sales where buyer_id = b.id having count(*) > 3), (select sum(qty + b.id) from sales where item_id is not distinct from b.referrer) from buyers b
select id from buyers b where exists (select 1 from sales s where s.buyer_id = b.id and exists (select 1 from items i where i.id = s.item_id and i.id <> b.id) offset 2)
select id, (select count(*) from (select qty from sales where buyer_id = b.id union select stock from items where id < b.id) u) from buyers b
select id, id in (select buyer_id from sales), id not in (select referrer from buyers where id > 9), null::int in (select id from items), id > all (select qty from sales where buyer_id = b.id) from buyers b
select area, (select count(*) from sales where area = s.area), sum((select price from items where id = s.item_id)) from sales s group by area
select id, case when id = 7 then (select id from sales where buyer_id = b.id) end from buyers b
select b.id, t.* from buyers b, lateral (select count(*), sum(total) from sales where buyer_id = b.id) t
select id, k, v from items cross join lateral (values ('price', price), ('stock', stock)) t(k, v)
select id from sales where (status, total) in (select status, max(total) from sales group by 1) or (day, id) >= (date '2025-01-01', 13)
select id, vip is distinct from true and id > 2, vip is unknown, city notnull, (city, born) is null, not id between 2 and 4, id not in (1, null), id in (1, 2) and referrer in (3, 4) from buyers
select qty from sales except all select id from items
select qty, area from sales intersect all select qty, area from sales where id > 9
select day from sales union select '2020-01-01' union select made from sales except select null order by 1 limit 5
select 1 union select 2 intersect select 3 union all select 1.0
with recursive up(id, depth, trail) as (select id, 0, name from buyers where referrer is null union all select b.id, depth + 1, trail || '>' || b.name from buyers b join up on b.referrer = up.id) select * from up
with recursive owed(n, balance) as (select 0, 250.0 union all select n + 1, balance * 1.0125 from owed where n < 24) select n, round(balance, 2) from owed -- {"ordered": true}
with recursive ring(n) as (select 1 union select (n + 1) % 4 from ring) select * from ring
with recursive endless(n) as (select 1 union all select n + 1 from endless) select * from endless limit 3
with a as (select id, qty from sales), b as (select * from a join a as c using (id)) select count(*) from b, a
select b.id, b.name from buyers b group by b.id -- {"refusal": "min(name)"}
select id from sales, items -- {"refusal": "`sales.id` or `items.id`"}
select (select id from sales) -- {"refusal": "limit 1"}
select id from sales where sum(qty) > 1 -- {"refusal": "having"}
select id from sales where row_number() over () = 1 -- {"refusal": "subquery"}
select distinct status from sales order by day -- {"refusal": "select list"}
select * from sales pivot (sum(qty) for status in ('paid')) -- {"refusal": "filter (where"}
select id, qty from sales union select id from items -- {"refusal": "2 columns"}
select totl from sales -- {"refusal": "did you mean `total`"}
select memo isnull from sales -- {"refusal": "is null"}
with some_rows as (select id from sales order by random() limit 4) select count(*) from some_rows a join some_rows b using (id)
with halves as (select n, random() < 0.5 as is_a from generate_series(1, 200) n) select count(*) from halves a join halves b using (n) where a.is_a <> b.is_a
with many as (select n, md5(random()::text) as tag from generate_series(1, 300000) n) select count(*) from many a join many b using (n, tag)
with spent as (select buyer_id, sum(total) as total from sales group by 1 order by 1) select * from spent where total > (select min(total) from spent) -- {"ordered": true}
select i, stddev(x) over w, corr(x, i) over w, covar_samp(x, i) over w from (values (1, 1e9::float8), (2, 1), (3, 2), (4, 2)) v(i, x) window w as (order by i rows 1 preceding)
select i, sum(x) over w, avg(x) over w, sum(x) filter (where i <> 3) over (order by i rows between 1 following and unbounded following) from (values (1, 1e17::float8), (2, 1), (3, 1), (4, null), (5, null), (6, 3)) v(i, x) window w as (order by i rows 1 preceding)
select id, regr_count(fee, id) over w, regr_slope(fee, id) over w, regr_intercept(fee, id) over w, regr_r2(qty, id) over w, regr_avgx(fee, id) over w, regr_avgy(fee, id) over w, covar_pop(fee, id) over w, var_samp(fee::float8) over w, var_pop(qty::float8) over w, stddev_pop(qty::float8) over w from sales window w as (order by id rows between 1 following and 4 following)
select id, row_number() over (order by id desc), string_agg(memo, ',') over w, array_agg(qty) over w, json_agg(id) over w from sales window w as (order by id)
select id, array_agg(id) over (order by id rows between 2 preceding and 1 following) from (select *, rank() over (order by id desc) as r from sales) t where r <= 4
select id, rank() over (partition by status order by id desc), array_agg(id) over (partition by status order by id rows between unbounded preceding and unbounded following) from sales
select i, row_number() over (order by i desc), sum(x) over (order by i) from (values (1, 1::float8), (2, 1), (3, 1e17)) v(i, x)
select id, row_number() over (order by id desc), bool_and(qty > 1) over w, bit_or(id) over w, min(qty) over w, avg(qty::float8) over w from sales window w as (order by id)
select id, row_number() over (order by id desc), first_value(memo) over w, last_value(memo) over w, nth_value(memo, 2) over w, lag(memo, 2, 'none') over w, lead(memo) over w from sales window w as (order by id rows between 2 preceding and 1 following)
select id, row_number() over (order by id desc), first_value(memo) over w, last_value(memo) over w, nth_value(memo, 3) over w from sales window w as (order by id)
select status, string_agg(memo, ',' order by id), string_agg(memo, ';' order by id desc), array_agg(id order by id desc), array_agg(qty order by id) from sales group by 1
select string_agg(memo, ',' order by id), array_agg(id order by id), max(r) from (select *, row_number() over (order by id desc) as r from sales) t
select status, string_agg(memo, ',' order by id), array_agg(id order by id), max(r) from (select *, row_number() over (partition by status order by id desc) as r from sales) t group by 1
select round(sum(s)::numeric) from (select stddev(n::float8) over (order by n rows between current row and unbounded following) as s from generate_series(1, 3000) n) t
with sales as (select qty, 10.0 / min(qty) as share from sales group by 1) select * from sales where qty <> 0
with c as (select n, row_number() over () from generate_series(1, «2000000000‖10») n) select * from (select * from c limit 2) a union all (select * from c limit 1)
