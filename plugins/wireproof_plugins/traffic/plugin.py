from wireproof import hookimpl

_HERE = "wireproof_plugins.traffic"


@hookimpl
def wireproof_readers() -> dict[str, str]:
    return {"har": f"{_HERE}.readers.har:HarReader", "json-log": f"{_HERE}.readers.json_log:JsonLogReader"}


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {"coverage": f"{_HERE}.subjects:Coverage", "exchange": f"{_HERE}.subjects:ExchangeFacts"}


@hookimpl
def wireproof_observers() -> dict[str, str]:
    return {"exchange": f"{_HERE}.subjects:ExchangeObserver"}
