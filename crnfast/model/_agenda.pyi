from crnfast.model.schedule import Schedule

class Agenda:
    schedule: Schedule
    failure: tuple[str, int, int, float]
    def __init__(self, schedule: Schedule) -> None: ...
    def remembered(self) -> tuple[bytes, bytes]: ...
