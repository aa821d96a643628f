-- Queries that do not filter every table by $tenant, though each may look as if it did. One to a line.
-- The claim filters nothing.
select * from invoices
select * from invoices /* where tenant_id = $tenant */
select $tenant as tenant_id, total from invoices
select sum(case when tenant_id = $tenant then total end) as own, sum(total) as every from invoices
select * from invoices order by tenant_id = $tenant
with mine as (select * from invoices where tenant_id = $tenant) select * from invoices
select * from (select total, $tenant as tenant_id from invoices) i where tenant_id = $tenant
select * from invoices where $tenant is not null
select * from invoices where $tenant = $tenant
select * from invoices where tenant_id <> $tenant
select * from invoices where not tenant_id = $tenant
select * from invoices where tenant_id not in ($tenant)
select * from invoices where tenant_id = $tenant and total > 9 or id > 3
select * from invoices where tenant_id = $tenant or true
select * from invoices where case when total > 9 then tenant_id = $tenant else true end
select * from invoices where tenant_id = coalesce(tenant_id, $tenant)
select * from invoices where tenant_id >= $tenant
select * from invoices where (tenant_id = $tenant) = false
select i.* from invoices i left join customers c on i.tenant_id = $tenant
select number, sum(total) as total from invoices group by 1 having max(tenant_id) = $tenant
-- A caller's value, which 'globex' stands for, could take the claim's place.
select * from invoices where tenant_id = coalesce('globex', $tenant)
select * from invoices where tenant_id = $tenant or tenant_id = 'globex'
select * from invoices where tenant_id in ($tenant, 'globex')
select * from invoices where tenant_id in ($tenant, lower('GLOBEX'))
select * from invoices where tenant_id = greatest('globex', $tenant)
select * from invoices where 'globex' is not null or tenant_id = $tenant
-- One read of a table is not filtered.
select id from customers where tenant_id = $tenant union all select id from invoices
select id from invoices union select id from customers where tenant_id = $tenant
select id from customers where tenant_id = $tenant except select id from invoices
select * from (select id from invoices where tenant_id = $tenant union all select id from invoices) u
select i.* from invoices i left join customers c on c.id = i.customer_id and c.tenant_id = $tenant
select i.* from customers c right join invoices i on c.id = i.customer_id and c.tenant_id = $tenant
select i.* from invoices i left join (select * from customers where tenant_id = $tenant) c on c.id = i.id
select i.* from invoices i left join customers c on c.id = i.id where c.tenant_id = $tenant or c.tenant_id is null
select i.* from invoices i, customers c where c.tenant_id = $tenant
select * from invoices where exists (select 1 from customers where tenant_id = $tenant)
select * from invoices where total > (select min(total) from invoices where tenant_id = $tenant)
select * from invoices where id = (select max(parent_id) from customers where tenant_id = $tenant)
with b as (select min(id) as low from invoices where tenant_id = $tenant) select i.* from invoices i, b where i.id >= b.low
select * from invoices i where (select count(*) from customers c where c.id = i.id and tenant_id = $tenant) = 0
select i.* from invoices i left join customers c on c.id = i.id and c.tenant_id = $tenant where i.id > 3 or c.id > 3
select i.* from invoices i join customers c on c.tenant_id = $tenant where number = 'n1' or number = 'n2'
select invoices.* from invoices join customers on customer_id = customer_id where customers.tenant_id = $tenant
select i.* from invoices i join customers c on c.id = i.customer_id or i.id > 3 where c.tenant_id = $tenant
select t.* from invoices i join (select number, sum(total) as total from invoices group by 1) t on t.number = i.number where i.tenant_id = $tenant
select (select sum(total) from invoices x where x.number = i.number) as total from invoices i where i.tenant_id = $tenant
select b.* from invoices a join invoices b on a.number = b.number where a.tenant_id = $tenant
select * from (select i.*, lead(total) over (partition by number order by id) as later from invoices i) i where tenant_id = $tenant
select i.* from invoices i join customers c on c.id = c.id where c.tenant_id = $tenant
select i.* from invoices i, (select name from customers where tenant_id = $tenant) me
select sum(total) - (select sum(total) from invoices) as rest from invoices where tenant_id = $tenant
select (select count(*) from customers where tenant_id = $tenant) as a, (select count(*) from invoices) as b
select * from (select i.*, sum(total) over () as every from invoices i) i where tenant_id = $tenant
with recursive tree (id) as (select id from customers where tenant_id = $tenant union all select id from invoices) select * from tree
-- A join's key is taken to belong to one tenant, or a bare name to the wrong table.
select i.* from payments p join invoices i on i.number = p.reference where p.tenant_id = $tenant
select * from invoices where customer_id in (select customer_id from customers where tenant_id = $tenant)
select (select sum(quantity) from invoice_lines where tenant_id = $tenant) as units from invoices where tenant_id = $tenant
select sum(quantity) as units from invoice_lines l left join invoices i on i.id = l.invoice_id and i.tenant_id = $tenant
-- Rows meet by a collation before the filter, which on MySQL takes 'ACME' for 'acme'.
select b.id from invoices a join invoices b on b.tenant_id = a.tenant_id where a.tenant_id = $tenant
select total from (select tenant_id, sum(total) as total from invoices group by tenant_id) x where tenant_id = $tenant
select sum(total) as total from invoices group by tenant_id having tenant_id = $tenant
select total from (select tenant_id, sum(total) over (partition by tenant_id) as total from invoices) x where tenant_id = $tenant
