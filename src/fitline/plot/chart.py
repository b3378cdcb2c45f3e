"""Altair charts that show as pictures, since Altair's own renderer fetches its scripts online."""

from __future__ import annotations

from typing import Any

import altair as alt
import vl_convert

from fitline.report.charts.marks import Spec


class _Offline:
    def _repr_mimebundle_(self: Any, *args: Any, **kwargs: Any) -> Any:
        picture = vl_convert.vegalite_to_svg(self.to_dict(validate=False))
        return {"image/svg+xml": picture, "text/plain": "<fitline chart>"}

    def __or__(self: Any, other: Any) -> Any:
        return _Row(hconcat=[self, other]).resolve_scale(color="independent")

    def __and__(self: Any, other: Any) -> Any:
        return _Column(vconcat=[self, other]).resolve_scale(color="independent")


class Chart(_Offline, alt.LayerChart):
    """`a | b` puts two side by side, and `a & b` one above the other."""

    @classmethod
    def of(cls, spec: Spec) -> Chart:
        layers: Spec = {"layer": [_layer(**layer) for layer in spec["layer"]]}
        return cls(**spec | layers)


class _Row(_Offline, alt.HConcatChart):
    pass


class _Column(_Offline, alt.VConcatChart):
    pass


def _layer(data: Spec, mark: Spec, encoding: Spec) -> alt.Chart:
    """Rows stay plain dicts: `from_dict` would validate each against the schema."""
    return alt.Chart(data, alt.FacetedEncoding(**encoding), mark)  # type: ignore[arg-type]
