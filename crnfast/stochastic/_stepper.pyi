from crnfast.stochastic._run import Run

class Claim:
    def release(self) -> None: ...

class Stepper:
    n_events: int
    _run: Run
    def _adopt(self, run: Run) -> None: ...
    def _claim(self) -> Claim: ...
    @property
    def time(self) -> float: ...
    def advance(
        self,
        t_end: float | None = None,
        *,
        duration: float | None = None,
        max_events: int | None = None,
        stop_when: str | None = None,
    ) -> str: ...
