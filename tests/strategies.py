"""Hypothesis strategies for JSON values and decisions."""

from hypothesis import strategies as st

from hookport import Decision
from hookport.protocol.table import TABLE

texts = st.text(max_size=12) | st.sampled_from(["\ud83d", " x\n", "{}", '{"a":1}', "\ufeff", "😀"])
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(texts, values, max_size=3)
event_names = st.sampled_from(list(TABLE))
_MODE = {"type": "setMode", "mode": "plan", "destination": "session"}
_FIELDS = {
    "verdict": st.sampled_from(["allow", "ask", "defer", "deny"]),
    "action": st.sampled_from(["accept", "decline", "cancel"]),
    "updated_permissions": st.just([_MODE]),
}
_BY_TYPE = {
    "str | None": texts,
    "bool": st.booleans(),
    "Sequence[str]": st.lists(texts, max_size=3),
    "dict[str, Any] | None": objects,
    "Any": values,
}
_ALL = {
    name: _FIELDS.get(name, _BY_TYPE.get(kind)) for name, kind in Decision.__annotations__.items()
}


@st.composite
def decisions(draw):
    names = draw(st.sets(st.sampled_from(list(_ALL)), max_size=6) | st.just(set(_ALL)))
    names |= draw(st.sets(st.sampled_from(["verdict", "reason", "context"])))
    return Decision(**{name: draw(_ALL[name]) for name in sorted(names)})
