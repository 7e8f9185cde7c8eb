"""Verify each method of a class, by type checking or type inference according to the class file's version."""

from __future__ import annotations

from jvm.linking.verifier.failures import MalformedCode, StackMapSyntaxError, VerificationFailure
from jvm.linking.verifier.hierarchy import Hierarchy, InferenceHierarchy
from jvm.linking.verifier.queries import HierarchyQueries
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from templates.layouts.metadata import ClassState
lazy from jvm.linking.verifier.effects import Effects
lazy from jvm.linking.verifier.report import create_java_error
lazy from jvm.linking.verifier.transfer import MethodVerifier
lazy from jvm.linking.verifier.type_checker import TypeChecker
lazy from jvm.linking.verifier.type_inference import TypeInference
lazy from jvm.linking.verifier.verdicts import has_valid_verdict, store_verdict
lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.oop_maps import OopMaps, TooManyStatesError

FIRST_VERSION_WITH_STACK_MAPS = 50
MAX_OOP_MAP_STATES = 150_000  # per method; without subroutines, there is one state per instruction


def verify_class(klass: InstanceKlass, dictionary: SystemDictionary) -> None:
    """Verify the methods of `klass`. This can load other classes through `dictionary`, and so run Java code.

    Raise VerifyError, ClassFormatError, or the error from loading another class.
    """
    version = klass.file.major_version
    has_stack_maps = version >= FIRST_VERSION_WITH_STACK_MAPS
    queries = HierarchyQueries((Hierarchy if has_stack_maps else InferenceHierarchy)(klass, dictionary))
    if klass.memo and has_valid_verdict(klass, klass.memo, queries):
        return
    failure = _find_first_failure(klass, TypeChecker if has_stack_maps else TypeInference, queries)
    if klass.memo and not failure:
        store_verdict(klass, klass.memo, queries)
    # In the version that introduced stack maps, type inference is the fallback if they are wrong or missing.
    if (
        version == FIRST_VERSION_WITH_STACK_MAPS
        and failure
        and not isinstance(failure[1], StackMapSyntaxError)
    ):
        queries = HierarchyQueries(InferenceHierarchy(klass, dictionary))
        inference_failure = _find_first_failure(klass, TypeInference, queries)
        # If both fail with the same kind of error, HotSpot reports the type checker's message.
        if not (
            inference_failure
            and isinstance(failure[1], MalformedCode) == isinstance(inference_failure[1], MalformedCode)
        ):
            failure = inference_failure
    if failure:
        raise create_java_error(*failure)


def _find_first_failure(
    klass: InstanceKlass, verifier_class: type[MethodVerifier], hierarchy: HierarchyQueries
) -> tuple[Method, VerificationFailure] | None:
    """Return the first method of `klass` that fails verification by `verifier_class`, with its failure, or None."""
    effects, was_linked = Effects(klass, hierarchy), klass.state >= ClassState.LINKED
    for method in klass.methods.values():
        klass.universe.upcalls.yield_if_preempted()
        if klass.state >= ClassState.LINKED and not was_linked:
            break  # a class loader or another thread has linked the class in the meantime
        if not (code := method.code):
            continue
        try:
            verifier = verifier_class(method, code, hierarchy, effects)
            verifier.verify()
            if verifier.has_ambiguous_slots:
                _compute_oop_maps(method)
        except VerificationFailure as failure:
            return method, failure
    return None


def _compute_oop_maps(method: Method) -> None:
    """Compute the oop maps of `method` now, because a garbage collection cannot report that they are too large.

    They treat each chain of subroutine calls separately, which can double their size at each nesting level.
    """
    try:
        method.oop_maps = OopMaps(method, MAX_OOP_MAP_STATES)
    except TooManyStatesError:
        raise VerificationFailure(
            "Method is too complex for the garbage collector",
            f"Hotplate's limit is {MAX_OOP_MAP_STATES:,} states in a method's reference maps.",
        ) from None
