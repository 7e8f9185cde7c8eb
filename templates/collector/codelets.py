"""The codelets of each collector, by their names in listings."""

from collections.abc import Callable

from asm.codelet import Codelet
from templates.collector import scavenger, verifier
from templates.collector.g1 import compaction, evacuation, marking, regions, remembered_sets
from templates.collector.g1 import verifier as g1_verifier
from templates.interp_masm import Masm
from templates.strategies import CollectorKind


def is_collector_codelet(codelet: Codelet) -> bool:
    return codelet.name.startswith("gc: ")


def get_collector_codelets(collector: CollectorKind) -> dict[str, Callable[[Masm], None]]:
    if collector is CollectorKind.SERIAL:
        return {
            "gc: collect": scavenger.collect,
            "gc: evacuate": scavenger.evacuate,
            "gc: drain": scavenger.drain,
            "gc: scan dirty cards": scavenger.scan_dirty_cards,
            "gc: process references": scavenger.REFERENCES.process_references,
            "gc: verify heap": verifier.verify_heap,
        }
    return {
        "gc: refine cards": remembered_sets.refine_cards,
        "gc: add reference": remembered_sets.add_reference,
        "gc: merge remembered set": remembered_sets.merge_remembered_set,
        "gc: evacuate roots": evacuation.evacuate_roots,
        "gc: scan heap roots": evacuation.scan_heap_roots,
        "gc: copy objects": evacuation.copy_objects,
        "gc: copy to survivor space": evacuation.copy_to_survivor_space,
        "gc: new region": regions.new_gc_alloc_region,
        "gc: process young references": evacuation.process_young_references,
        "gc: mark roots": marking.mark_roots,
        "gc: scan root region": marking.scan_root_region,
        "gc: drain SATB buffers": marking.drain_satb_buffers,
        "gc: marking step": marking.do_marking_step,
        "gc: finish marking": marking.finish_marking,
        "gc: scrub region": marking.scrub_region,
        "gc: rebuild remembered sets": remembered_sets.rebuild_remembered_sets,
        "gc: prepare compaction": compaction.prepare_compaction,
        "gc: adjust pointers": compaction.adjust_pointers,
        "gc: compact region": compaction.compact_region,
        "gc: verify heap": g1_verifier.verify_heap,
    }
