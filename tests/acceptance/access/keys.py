"""The claims and rules that the tests of exact comparisons share."""

TEXT_CLAIM = 'claims.tenant_id.type = "text"\n[tables]\n'
INTEGER_CLAIM = TEXT_CLAIM.replace("text", "integer")
OWN = 'where = "tenant_id = $tenant_id"'
BY_PARENT = f'{TEXT_CLAIM}parents.{OWN}\nchildren = {{ column = "code", in = "parents.code" }}'
ACME = "--claim=tenant_id=acme"
BIG = 1234567890123456789
