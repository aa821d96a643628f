-- Text, patterns, arrays and JSON.
select name from buyers order by name
select title from items order by title desc
select name from buyers order by name collate "C"
select id, rank() over (order by lower(name)), string_agg(name, '|') over (order by name) from buyers
select id, upper(name), lower(name), initcap(name), length(name), char_length(city), character_length(zip), octet_length(name), bit_length(name), reverse(name) from buyers
select id, substring(name from 2 for 3), substring(name for 2), substr(name, -1, 4), left(name, -3), right(name, -1), overlay(name placing '..' from 2), overlay(name placing '' from 1 for 2), position('a' in name), strpos(name, '') from buyers
select id, trim(both 'ag' from name), trim(leading from ' ' || name), ltrim(zip, '0'), rtrim(name, 'dng'), btrim('  x '), lpad(zip, 8, 'ab'), rpad(name, 4), repeat('-', id - 3), split_part(name, ' ', -1) from buyers
select id, concat(name, null, vip, born), concat_ws(', ', city, null, zip), name || vip || id, format('%2$s|%1$5s|%-4s|%L|%%', id, city, null), quote_literal(name) from buyers
select ascii('É'), chr(8364), to_hex(255), md5('a'), starts_with('abc', 'ab'), replace('aaa', '', 'b'), translate('abc', 'ab', 'x'), 'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid, 'abc'::char(2)
select encode(sha256('a'), 'hex'), encode(sha224('a'), 'hex'), encode(sha384('a'), 'base64'), encode(sha512('a'), 'base64'), convert_from(decode('w6k=', 'base64'), 'UTF8'), convert_to('é', 'UTF8'), length('\x00ff'::bytea)
select id, memo like '%!%%' escape '!', memo like '%\\%', memo like 'call%ship', memo ilike 'GIFT_', memo not like 'a\_b', memo ~~ '%f%', memo like any (array['g%', '#%']), memo like '%\%' escape '' from sales
select id, name ilike '%STRAßE', name ilike 'åsa%', name similar to '(a|A)da [Nn]_', name not similar to '%-%', name similar to 'Z.%' from buyers
select id from buyers where name ilike '%' || $part || '%' -- {"params": {"part": ["text", "O'h"]}}
select regexp_replace('cost', 'cost', '$5 off'), regexp_replace('abcd', 'a|ab|abc', '<\&>'), regexp_replace(E'a\nb', 'a.b', 'x'), regexp_replace('<a><b>', '<.*?>', '', 'g'), regexp_replace('aXbX', 'x', '-', 'gi'), regexp_replace(E'a\nb', '^b', 'c', 'n')
select id, regexp_replace(name, '[^[:alpha:]]', '', 'g'), name ~ '^[[:upper:]]', name ~ '\mng\M', regexp_like(name, 'ADA', 'i'), regexp_count(name, '\w+'), regexp_instr(name, 'n'), regexp_substr(name, '[a-z]+') from buyers
select id, substring(title from '\d+'), substring(title from '(\w+) (\w+)'), regexp_match(title, '(\d+)|(zinc)'), regexp_split_to_array(title, '\s+'), title ~ '[\d%]$', title ~ 'a{', title ~ '[]_]' from items
select id, regexp_count(name, 'a', 2, 'i'), regexp_instr(name, '[an]', 2, 2, 1, 'i'), regexp_instr(name, '(x)|(a)', 1, 1, 0, '', 2), regexp_substr(name, '(\w)(\w)', 1, 2, '', 2), regexp_substr(city, 'o.', 9) from buyers
select id, regexp_matches(title, '[aeiou]', 'g') from items
select id, word, n from items, regexp_split_to_table(title, '[ _]') with ordinality t(word, n)
select id, string_to_table(name, ' ') from buyers
select array_length($none, 1), cardinality($none), array_length($some, 1), array_upper($some, 1), array_lower($some, 1), array_length($some, 2) -- {"params": {"none": ["text", []], "some": ["integer", [4, 5]]}}
select a[0], a[1], a[-1], a[9], a[2:], a[:1], array_position(a, null), array_remove(a, null), array_to_string(a, '-', '?'), a::text, 2 = any(a), 9 = any(a), 9 <> all(a) from (select array[1, 2, null] as a) t
select array_cat(array[1], array[2.5]), array_append(null, 1), array_prepend(0, array[1]), array[1] || 2, array[1, 2] @> array[2], array[3] <@ array[1], '{1, 2}'::int[], string_to_array('', ','), string_to_array('a,,b', ',', ''), array['a b', '', 'NULL']::text
select * from unnest(array['x', 'y'], array[1, 2, 3]) with ordinality as t(a, b, n)
select area, count(id) from unnest($areas) as t(area) left join sales using (area) group by 1 -- {"params": {"areas": ["text", ["east", "north"]]}}
select id from sales where status = any('{paid,Void}') and qty = any(array[item_id, buyer_id, 3])
select id, array(select qty from sales where buyer_id = b.id order by made desc, id) from buyers b
select id, attrs->>'colour', attrs->'colour' is null, attrs->'box', attrs->'tags'->>-1, attrs#>>'{box,h}', attrs['watts'], (attrs->'watts')::numeric, (attrs->>'new')::boolean from items
select id from items where attrs->'box'->'h' > '5'
select id from items order by attrs->'watts', id
select id, attrs ? 'watts', attrs ?| array['box', 'x'], attrs ?& array['box', 'x'], attrs @> '{"tags": ["a"]}', jsonb_typeof(attrs->'colour'), jsonb_array_length(attrs->'tags'), jsonb_extract_path_text(attrs, 'box', 'w'), jsonb_extract_path(attrs, 'box') from items
select id, tag from items, jsonb_array_elements_text(attrs->'tags') tag
select id, e.value, jsonb_object_keys(attrs) from items left join lateral jsonb_array_elements(attrs->'tags') e on true
select id, key, value from items, jsonb_each(attrs) union all select id, key, to_jsonb(value) from items, jsonb_each_text(attrs)
select j->'b', j->>'a', json_typeof(j), json_array_length(j->'b'), json_extract_path(j, 'b'), json_extract_path_text(j, 'b', '0'), json_object_keys(j) from (select '{"b": [1,  2.50], "a": "é"}'::json as j) t
select a.value::text, b.value, c.key, c.value::text, d.value from json_array_elements('[1, "x"]') a, json_array_elements_text('["y", null]') b, json_each('{"k": [ 1 ]}') c, json_each_text('{"k": "v"}') d
select id, json_build_object('id', id, 'at', paid_at, 'fee', fee), json_build_array(day, memo), to_json(made), jsonb_build_object('zz', 1, 'b', array[qty]), jsonb_build_array(1), to_jsonb(total) from sales
select json_agg(name order by id), jsonb_agg(born order by id), json_object_agg(id, vip order by id), jsonb_object_agg(name, id) from buyers
select id as path, name as line, city as box from buyers where id = 1 order by path, line, box
select name ~ '(a)\1' from buyers -- {"refusal": "refer back"}
select name ~ '\bada' from buyers -- {"refusal": "\\y"}
select name ~ '(a' from buyers -- {"refusal": "unclosed group"}
select name::char(12) from buyers -- {"refusal": "varchar(n)"}
select sum(name) from buyers -- {"refusal": "x::numeric"}
select name + 1 from buyers -- {"refusal": "no `+` for text and integer"}
select lenght(name) from buyers -- {"refusal": "did you mean `length`"}
select left(name) from buyers -- {"refusal": "(text, integer)"}
select name->>'a' from buyers -- {"refusal": "is not JSON"}
select 'a' ~ 'b' || 'c', ~ 1 + 1, ~ 1 & 3, 'ab' ~ ('a' || 'b') and true
select memo || '{"z": 1}'::jsonb from sales -- {"refusal": "cast both sides"}
select memo || '{"z": 1}' from sales -- {"refusal": "cast both sides"}
