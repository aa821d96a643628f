//! What PostgreSQL's catalog says about tables and functions, under the role and search path of the table's query.

use async_trait::async_trait;
use reportq_access::{StoredFunction, StoredTable, TablePath, View, schema_of};
use reportq_table::{Result, SourceError};
use serde::de::DeserializeOwned;

use super::{bind::array_text, session::Session};
use crate::database::access::Describe;

/// Gives SQL that tests whether the type with this oid, or its element, is a time, a range or a composite.
macro_rules! may_hold_time {
    ($oid:literal) => {
        concat!(
            "exists(select from pg_type own join pg_type t on t.oid in (own.oid, own.typelem) where own.oid = ",
            $oid,
            " and t.typcategory in ('C', 'D', 'R') and t.typname !~ '^(int|num).*range$')"
        )
    };
}

/// `$1` has each name's database and `$2` its schema, which are empty where it has none, and `$3` has the names. A view
/// is given as an empty object.
const TABLES: &str = concat!(
    "
select (select json_build_object(
    'path', array[n.nspname, c.relname],
    'view', case when c.relkind in ('v', 'm') then '{}'::json end,
    'has_row_security', c.relrowsecurity,
    'is_foreign', exists(
        with recursive line(oid) as (select c.oid union select inhrelid from pg_inherits, line where inhparent = oid)
        select from line join pg_foreign_table on ftrelid = oid),
    'columns', array(
        select json_build_object(
            'name', attname, 'is_required', attnotnull,
            'kind', (
                with recursive bases as (
                    select oid, typbasetype from pg_type where oid = atttypid
                    union all select t.oid, t.typbasetype from pg_type t, bases where t.oid = bases.typbasetype)
                select oid::regtype from bases where typbasetype = 0),
            'may_hold_time', ",
    may_hold_time!("atttypid"),
    ",
            'collation', (select collname from pg_collation where oid = attcollation and not collisdeterministic))
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum),
    'primary_key', (
        select attname from pg_constraint join pg_attribute on attrelid = conrelid and conkey = array[attnum]
        where conrelid = c.oid and contype = 'p'),
    'foreign_keys', array(
        select json_build_object(
            'table', (pg_identify_object_as_address('pg_class'::regclass, confrelid, 0)).object_names,
            'columns', array(
                select (pg_identify_object_as_address('pg_class'::regclass, conrelid, number)).object_names[3]
                from unnest(conkey) as number),
            'keys', array(
                select (pg_identify_object_as_address('pg_class'::regclass, confrelid, number)).object_names[3]
                from unnest(confkey) as number))
        from pg_constraint where conrelid = c.oid and contype = 'f' order by conname),
    'ancestors', array(
        with recursive line(oid) as (select c.oid union select inhparent from pg_inherits, line where inhrelid = oid)
        select to_json((pg_identify_object_as_address('pg_class'::regclass, oid, 0)).object_names)
        from line where oid <> c.oid),
    'is_partition', c.relispartition,
    case c.relkind when 'p' then 'partitions' else 'child_tables' end, array(
        with recursive line(oid) as (select c.oid union select inhrelid from pg_inherits, line where inhparent = oid)
        select to_json((pg_identify_object_as_address('pg_class'::regclass, oid, 0)).object_names)
        from line where oid <> c.oid))::text
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relname = asked.name::name and c.relkind in ('r', 'p', 'v', 'm', 'f')
        and asked.database in ('', current_database())
        and case asked.schema when '' then pg_table_is_visible(c.oid) else n.nspname = asked.schema::name end)
from unnest($1::text[], $2::text[], $3::text[]) with ordinality as asked(database, schema, name, position)
order by position"
);

/// A view reads its tables as its owner, unless it is `security_invoker`. We can plan a table only as the current role,
/// so an owner's policies count only if they are that role's too, and read no other table with the owner's rights.
const VIEW: &str = "
select json_build_object(
    'is_materialized', v.relkind = 'm',
    'text', pg_get_viewdef(v.oid),
    'members', array(
        select json_build_object(
            'path', array[n.nspname, t.relname],
            'is_protected', row_security_active(t.oid) and case
                when (select option_value::boolean from pg_options_to_table(v.reloptions)
                      where option_name = 'security_invoker') or owner.rolname = current_user then true
                when owner.rolsuper or owner.rolbypassrls then false
                when pg_has_role(owner.oid, t.relowner, 'usage') and not t.relforcerowsecurity then false
                else has_any_column_privilege(t.oid, 'select') and not exists(
                    select from pg_policy p, unnest(p.polroles) as bound(role)
                    where polrelid = t.oid and polcmd in ('r', '*') and (
                        (role <> 0 and pg_has_role(owner.oid, role, 'usage') <> pg_has_role(role, 'usage'))
                        or exists(
                            select from pg_depend where classid = 'pg_policy'::regclass and objid = p.oid
                                and refclassid = 'pg_class'::regclass and refobjid <> t.oid))) end)
        from pg_class t join pg_namespace n on n.oid = t.relnamespace
        where t.oid <> v.oid and t.relkind <> 'c' and t.oid in (
            select refobjid from pg_depend
            where classid = 'pg_rewrite'::regclass and objid = r.oid and refclassid = 'pg_class'::regclass)),
    'functions', coalesce(called.functions, '[]'),
    'row_functions', coalesce(called.row_functions, '[]'))::text
from pg_class v
join pg_namespace on pg_namespace.oid = v.relnamespace
join pg_roles owner on owner.oid = v.relowner
join pg_rewrite r on r.ev_class = v.oid and r.ev_type = '1'
cross join lateral (
    select json_agg(array[n.nspname, p.proname]) as functions,
        json_agg(array[n.nspname, p.proname]) filter (where p.proretset) as row_functions
    from pg_depend d
    left join pg_operator o on d.refclassid = 'pg_operator'::regclass and o.oid = d.refobjid
    join pg_proc p on p.oid = case when d.refclassid = 'pg_proc'::regclass then d.refobjid else o.oprcode end
    join pg_namespace n on n.oid = p.pronamespace
    where d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and ('regclass'::regtype = any(p.proargtypes)
        or not exists(select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e'))
) as called
where nspname = $1::name and v.relname = $2::name";

/// The functions of the names in `$1`, and those behind the operators, casts and domains that users have added. What `initdb`
/// makes has an oid below 16384. An extension's function that takes a table may read it, so it counts as a user's.
/// The constructors that PostgreSQL makes for a range type are built in. The result's type is the one inside any arrays
/// and domains. Functions such as `to_json` apply a cast to `json` unasked, so every query counts as using such a cast.
const FUNCTIONS: &str = concat!(
    "
select json_build_object(
    'path', (pg_identify_object_as_address('pg_proc'::regclass, p.oid, 0)).object_names,
    'origin', case when p.oid < 16384 or ('regclass'::regtype <> all(p.proargtypes) and exists(
        select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype in ('e', 'i')))
        then 'built_in' else 'user' end,
    'result', json_build_object(
        'path', coalesce((
            select (pg_identify_object_as_address('pg_class'::regclass, typrelid, 0)).object_names
            from pg_type where oid = result.oid and typrelid <> 0), '{}'),
        'columns', array(
            select json_build_object('name', name, 'kind', kind::regtype, 'may_hold_time', ",
    may_hold_time!("kind"),
    ")
            from (
                select attname::text, atttypid from pg_type join pg_attribute on attrelid = typrelid
                where pg_type.oid = result.oid and attnum > 0 and not attisdropped
                union all
                select name, kind from unnest(p.proargnames, p.proallargtypes, p.proargmodes) as a(name, kind, mode)
                where mode in ('o', 'b', 't')
            ) as described(name, kind))),
    'nested_tables', array(
        with recursive nested(oid) as (
            select kind from unnest(p.proallargtypes || p.prorettype, p.proargmodes) as a(kind, mode)
            where p.oid >= 16384 and mode is distinct from 'i'
            union
            select unnest(array[typbasetype, typelem]
                || array(select atttypid from pg_attribute where attrelid = typrelid)
                || array(select reltype from pg_inherits join pg_class on pg_class.oid = inhparent where inhrelid = typrelid))
            from nested join pg_type using (oid))
        select to_json((pg_identify_object_as_address('pg_class'::regclass, typrelid, 0)).object_names)
        from nested join pg_type using (oid) where typrelid <> 0),
    'called_by', coalesce(found.called_by, json_build_object('name', json_build_object(
        'is_visible', exists(
            select from pg_namespace where oid = p.pronamespace and nspname = any(current_schemas(true))),
        'takes_one', p.pronargs > 0 and p.pronargs - p.pronargdefaults <= 1,
        'takes_a_row', p.provariadic <> 0 or exists(
            select from pg_type where oid = p.proargtypes[0] and typtype in ('c', 'd', 'p'))))))::text
from (
    select oid, null::json from pg_proc where proname = any($1::name[])
    union all
    select oprcode, json_build_object(
        'operator', json_build_object('symbol', oprname, 'is_visible', pg_operator_is_visible(oid)))
    from pg_operator where oid >= 16384
    union all
    select castfunc, case when castcontext = 'e' and casttarget <> 'json'::regtype
        then '\"cast\"'::json else '\"anything\"' end
    from pg_cast where oid >= 16384
    union all
    (with recursive checked(function, oid) as (
        select function, contypid from pg_constraint c cross join lateral (
            select refobjid from pg_depend
            where classid = 'pg_constraint'::regclass and objid = c.oid and refclassid = 'pg_proc'::regclass
            union all
            select 'pg_catalog.set_config'::regproc::oid where pg_get_constraintdef(c.oid) like '%set_config(%'
        ) as called(function)
        where contypid >= 16384
        union
        select function, case when classid = 'pg_type'::regclass then objid else reltype end
        from checked join pg_depend on refclassid = 'pg_type'::regclass and refobjid = checked.oid
        left join pg_class on classid = 'pg_class'::regclass and pg_class.oid = objid)
    select function, json_build_object('domain', typname) from checked join pg_type using (oid))
) as found(oid, called_by)
join pg_proc p on p.oid = found.oid
cross join lateral (
    with recursive inside(oid, depth) as (
        select p.prorettype, 0
        union all
        select greatest(typbasetype, typelem), depth + 1 from inside join pg_type using (oid)
        where typbasetype <> 0 or typelem <> 0)
    select oid from inside order by depth desc limit 1
) as result"
);

const LIST: &str = "
select case when pg_table_is_visible(c.oid) and $2 in ('', nspname)
    then json_build_array(relname) else json_build_array(nspname, relname) end::text
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where relkind in ('r', 'p', 'v', 'm', 'f') and not relispartition and has_any_column_privilege(c.oid, 'select')
    and nspname = any(case $2 when '' then current_schemas(false) else array[$2::name] end || $1::name[])
    and nspname not in ('pg_catalog', 'information_schema')";

pub(super) struct Catalog<'a> {
    pub session: &'a Session,
    /// The table's `schema`, which is then the only one in which a name without a schema is looked for.
    pub schema: Option<&'a str>,
}

impl Catalog<'_> {
    /// Each row of these queries is one JSON value, or null.
    async fn ask<T: DeserializeOwned>(&self, query: &str, values: &[&str]) -> Result<Vec<T>> {
        let rows = self.session.rows(query, values).await?;
        let values = rows.iter().map(|row| serde_json::from_str(row.get::<_, Option<&str>>(0).unwrap_or("null")));
        let values = values.collect::<serde_json::Result<_>>();
        values.map_err(|why| SourceError::sql(format!("PostgreSQL's catalog cannot be read: {why}")))
    }
}

#[async_trait]
impl Describe for Catalog<'_> {
    /// The search path may have several.
    fn default_schema(&self) -> Option<String> {
        None
    }

    async fn session_places(&mut self) -> Result<Vec<String>> {
        self.ask("select to_json(unnest(current_schemas(false) || current_database()))::text", &[]).await
    }

    async fn tables(&mut self, names: &[TablePath]) -> Result<Vec<Option<StoredTable>>> {
        let databases = names.iter().map(|name| name.iter().rev().nth(2).map_or("", String::as_str));
        let schemas = names.iter().map(|name| schema_of(name).or(self.schema).unwrap_or_default());
        let own_names = names.iter().filter_map(|name| name.last());
        let mut tables: Vec<Option<StoredTable>> =
            self.ask(TABLES, &[&array_text(databases), &array_text(schemas), &array_text(own_names)]).await?;
        for table in tables.iter_mut().flatten().filter(|table| table.view.is_some()) {
            let found: Vec<View> = self.ask(VIEW, &[&table.path[0], &table.path[1]]).await?;
            table.view =
                Some(found.into_iter().next().ok_or_else(|| SourceError::unavailable("a view has just been dropped"))?);
        }
        Ok(tables)
    }

    async fn functions(&mut self, names: &[String]) -> Result<Vec<StoredFunction>> {
        // The planner overrates this query's cost, and would spend most of a second on compiling it.
        let described = self.session.try_out(async {
            self.session.client.batch_execute("set local jit = off").await?;
            Ok(self.ask(FUNCTIONS, &[&array_text(names)]).await)
        });
        described.await?.map_err(|error| self.session.failure(&error))?
    }

    async fn list(&mut self, schemas: &[String]) -> Result<Vec<TablePath>> {
        self.ask(LIST, &[&array_text(schemas), self.schema.unwrap_or_default()]).await
    }
}
