"""The course of an audit: from single values to whole graphs, each stage built only from what has proved sound."""

import math
import struct
from dataclasses import dataclass
from functools import partial

from tinygrad_ffn.engine import Op

from .._program import Method
from . import _causes as causes
from . import _probes as probes
from ._forms import BY_TEXT, FORMS, Form
from ._limits import limits
from ._result import Audit, Fault
from ._subject import OutOfPatience, Subject
from ._trial import Bench, Trial

_REFUSALS = ("TypeError", "AttributeError", "AssertionError", "ValueError")
_CARRIERS = [("a * b", 0), ("a * b", 1), ("a * 2", 0), ("a / b", 0), ("a + b", 0), ("a + b", 1)]
_RANDOM_PROGRAMS = 300


@dataclass(frozen=True)
class _Finding:
    trial: Trial
    cause: str
    form: Form | None = None
    about_the_derivative: bool = False


class Examination:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._bench = subject, Bench(subject)
        self._calls: dict[Form, frozenset[str]] = {}  # the forms that the engine has, and the methods that each runs
        self._absent: list[str] = []
        self._findings: list[_Finding] = []
        self._notes: list[str] = []

    def run(self) -> Audit:
        if fault := self._interface():
            return Audit(self._subject.name, (fault,), (), (), ())
        try:
            self._values()
            complete = self._derivatives() and self._graphs()
            if complete:
                self._notes += limits(self._bench, self._sound())
        except OutOfPatience:
            complete = False
        faults = self._faults()
        if not complete:
            self._notes.append("A fault hides what lies behind it. Mend it, and run the audit again.")
        if complete and not self._calls:
            self._notes.append("The class has none of the operations, so no gradient could be checked.")
        notes = [self._subject.remark, *self._notes] if self._subject.remark else self._notes
        present = tuple(form.text for form in self._calls)
        return Audit(self._subject.name, faults, present, tuple(self._absent), tuple(notes))

    def _interface(self) -> Fault | None:
        script, x = "a = Value(0.123456789)", 0.123456789
        outcome = self._subject.run(script, ["a.data", "a.grad", "a.backward"])[0]
        data = outcome.answers.get("a.data", outcome.error)
        if data == struct.unpack("f", struct.pack("f", x))[0]:
            self._bench.tolerance = 1e-3
            self._notes.append("The engine computes in float32, so only errors above 0.1% were looked for.")
        return None if self._bench.close(data, x) else Fault(causes.INTERFACE, (), script, "a.data", x, _shown(data))

    def _values(self) -> None:
        """Which forms are there, and do they compute the right numbers?"""
        for form in FORMS:
            question = f"hasattr(a, {form.method!r})"
            defined = self._subject.run("a = Value(1.0)", [question])[0].answers.get(question)
            trial = self._bench.run(form.alone(form.cases[0]), gradients=False) if defined else None
            if trial is None or self._refuses(form, trial):
                self._absent += [form.text] * (not isinstance(form.op, Method))
                continue
            self._calls[form] = trial.outcome.calls
            failure = trial if trial.wrong else self._bench.first_failure(map(form.alone, form.cases[1:]), False)
            if failure:
                self._find(failure, causes.of_error(failure) or causes.of_value(self._bench, form, failure), form)

    def _refuses(self, form: Form, trial: Trial) -> bool:
        """An engine need not take bare numbers, nor a Value as exponent, and may say so with any usual error."""
        error = trial.outcome.error
        if error.startswith("NotImplementedError") or ("unsupported operand" in error and "line" not in error):
            return True
        if form.text == "a ** b":  # float ** Value may even succeed, and leave a Value in .data
            return error.startswith((*_REFUSALS, "Exception")) or isinstance(trial.outcome.answers.get("y.data"), str)
        if form.number is None or not error.startswith(_REFUSALS) or "NoneType" in error:
            return False
        return form.number == 1 or not any(other.op is form.op and other.number == 1 for other in self._calls)

    def _derivatives(self) -> bool:
        """One operation, then backward(). If that never works, the fault is not in the operations."""
        bench, forms = self._bench, self._sound()
        failures = {}
        for form in forms:
            if trial := bench.first_failure([form.alone(case) for case in form.cases]):
                failures[form] = trial
                cause = causes.of_error(trial) or causes.of_derivative(bench, form, trial)
                self._find(trial, cause, form, about_the_derivative=not trial.outcome.error)
        if len(failures) < len(forms) or not forms:
            return True
        trial = failures[forms[0]]
        if len({t.outcome.error for t in failures.values()}) == 1 and trial.outcome.error:
            cause = causes.of_error(trial)
        else:
            cause = self._common_cause(list(failures.values()), len({f.op for f in forms if self._is_basic(f)}))
        if cause:
            self._findings = [finding for finding in self._findings if finding.form not in failures]
            self._find(trial, cause)
        if cause == causes.NOT_SEEDED and "y.grad" not in bench.backward:
            bench.backward = "y.grad = 1.0\ny.backward()"  # with this help, the rest can be examined
            return self._derivatives()
        return False

    def _common_cause(self, trials: list[Trial], operations: int) -> str:
        seed = self._subject.run(trials[0].script, ["y.grad"])[0].answers.get("y.grad")
        if all(not any(trial.gradients()[1]) or trial.outcome.error for trial in trials):
            helped = self._subject.run(
                trials[0].script.replace("y.backward()", "y.grad = 1.0\ny.backward()"), ["a.grad"]
            )
            if helped[0].answers.get("a.grad") and "y.grad" not in self._bench.backward:
                return causes.NOT_SEEDED
            return causes.NOTHING_ARRIVES if seed else causes.NOT_SEEDED if "y.grad" not in trials[0].script else ""
        expected, actual = trials[0].gradients()
        if isinstance(seed, float) and seed != 1 and self._bench.all_close(actual, [seed * g for g in expected]):
            return causes.BADLY_SEEDED
        return causes.ALL_WRONG if operations > 2 else ""

    def _graphs(self) -> bool:
        """Several operations. Returns whether the walk through the graph works well enough for all of it."""
        walks = self._identity() and self._chain_rule()
        if not walks:  # then an operation that is built from others fails through no fault of its own
            self._findings = [
                f for f in self._findings if not (f.form and f.about_the_derivative and not self._is_basic(f.form))
            ]
        joiners = self._joiners()  # as the last operation, even one that overwrites will do
        for form in self._sound():
            twice = self._bench.first_failure(probes.doubled(form)) if walks or self._is_basic(form) else None
            other = self._bench.first_failure(probes.joined(form, joiners[0])) if walks and joiners else None
            if trial := twice or other:
                self._find(trial, causes.USED_TWICE if walks and joiners and not other else causes.OVERWRITTEN, form)
        if not walks:
            return False
        for form in self._sound():
            if trial := self._bench.first_failure([form.alone(case) for case in form.extremes]):
                self._find(trial, causes.EXTREME, form)
        if trial := self._bench.first_failure([p for op in self._joiners() for p in probes.diamonds(op)]):
            self._find(trial, causes.of_order(trial))
        if not self._findings and self._bench.tolerance < 1e-6:  # a known fault, or float32, would show up here again
            forms = self._sound()
            if trial := self._bench.first_failure(probes.at_random(forms, _RANDOM_PROGRAMS)):
                self._find(self._bench.shrunk(trial, partial(probes.is_fair, forms=forms)), causes.COMBINED)
        return True

    def _chain_rule(self) -> bool:
        """Each form before another operation, and after one."""
        bench, forms = self._bench, self._sound()
        carriers = [(BY_TEXT[text], side) for text, side in _CARRIERS if BY_TEXT[text] in forms]
        blocked = None
        for carrier, side in carriers:
            inner = [form for form in forms if self._is_basic(form) and form.number is None][:3] or forms[:1]
            trials = [bench.run(probes.carried(form, form.cases[0], carrier, side, 2.0)) for form in inner]
            if any(trial.outcome.answers.get("a.grad") for trial in trials):
                break
            blocked = blocked or trials[0]
        else:
            if blocked:
                again = self._subject.run(f"{blocked.script}\n{bench.backward}", ["a.grad"])[0]
                self._find(blocked, causes.WRONG_WAY if again.answers.get("a.grad") else causes.ONE_LEVEL)
            return blocked is None
        for form in forms:
            for case, c in ((case, c) for case in form.cases[:2] for c in probes.UPSTREAM):
                if (trial := bench.run(probes.carried(form, case, carrier, side, c))).wrong:
                    self._find(trial, causes.of_chain_rule(bench, trial, bench.run(form.alone(case))), form)
                    break
        for feeder in self._joiners()[:1]:
            for form in self._sound():
                if failure := bench.first_failure(probes.fed(form, feeder)):
                    self._find(failure, causes.UNRECORDED, form)
        return True

    def _identity(self) -> bool:
        for joiner in self._joiners()[:1]:
            trial = self._bench.run(probes.twins(joiner, equal=True))
            if trial.wrong and not self._bench.run(probes.twins(joiner, equal=False)).wrong:
                self._find(trial, causes.EQUAL_NODES)
                return False
        return True

    def _find(self, trial: Trial, cause: str, form: Form | None = None, about_the_derivative: bool = False) -> None:
        self._findings.append(_Finding(trial, causes.of_error(trial) or cause, form, about_the_derivative))

    def _sound(self) -> list[Form]:
        """The forms with no fault so far."""
        faulty = {finding.form for finding in self._findings}
        return [form for form in self._calls if form not in faulty]

    def _joiners(self) -> list[Op]:
        return [form.op for form in self._sound() if form.text in ("a + b", "a * b")]

    def _is_basic(self, form: Form) -> bool:
        """Is it written out, and not in terms of other operations as a - b is in a + (-b)?"""
        return self._calls[form] <= {other.method for other in FORMS if other.op is form.op}

    def _faults(self) -> tuple[Fault, ...]:
        """One fault for each cause. A form that fails through calling a faulty one is not a fault of its own."""
        groups: dict[str, list[_Finding]] = {}
        for finding in self._findings:
            if not any(self._explains(other, finding) for other in self._findings):
                groups.setdefault(finding.cause, []).append(finding)
        return tuple(_fault(group) for group in groups.values())

    def _explains(self, first: _Finding, second: _Finding) -> bool:
        if first is second or first.form is None or second.form is None:
            return False
        if "backward" in first.trial.script and "backward" not in second.trial.script:
            return False  # a wrong gradient is no excuse for a wrong value
        if first.form.method not in self._calls[second.form]:
            return False
        mutual = second.form.method in self._calls[first.form]  # two forms of one method
        return not mutual or self._findings.index(first) < self._findings.index(second)


def _fault(group: list[_Finding]) -> Fault:
    first = min(group, key=lambda finding: len(finding.trial.program))
    trial, forms = first.trial, [finding.form for finding in group if finding.form]
    rule = f" {forms[0].rule}" if first.about_the_derivative and len({form.rule for form in forms}) == 1 else ""
    asked = [q for q in trial.wrong if q.endswith(".grad")] if trial.outcome.error else []
    quantity = (asked or trial.wrong)[0]
    actual = _shown(trial.outcome.answers.get(quantity, trial.outcome.error))
    texts = tuple(form.text for form in forms)
    return Fault(first.cause + rule, texts, trial.script, quantity, trial.expected[quantity], actual)


def _shown(answer: float | str) -> float | str:
    """JSON has no NaN. The last digits of a sum depend on its order, and are dropped."""
    return answer if isinstance(answer, str) else float(f"{answer:.12g}") if math.isfinite(answer) else str(answer)
