"""The columns of the feature matrix, which has a row for each candidate."""

from typing import NamedTuple

import numpy as np


class Feature(NamedTuple):
    name: str
    family: str
    trend: int  # where training enforces it, +1: more of it may never lower a score; -1: never raise it
    since: int = 1  # the snapshot format that brought it


FEATURES: list[Feature] = []
_LEADS: list[tuple[int, int, int]] = []


def _column(name: str, family: str, trend: int = 0, since: int = 1) -> int:
    FEATURES.append(Feature(name, family, trend, since))
    return len(FEATURES) - 1


def _lead(column: int, floor: int = 0) -> int:
    """How far a candidate is ahead of its best rival in another column. An imaginary rival scores `floor`."""
    name, family, _, since = FEATURES[column]
    _LEADS.append((column, len(FEATURES), floor))
    return _column(f"{name}_lead", family, +1, since)


def _leads(*columns: int) -> None:
    for column in columns:
        _lead(column)


# Filtering fills these. How the candidate was found:
EXACT_NAME = _column("exact_name", "name", +1)
EXACT_ALIAS = _column("exact_alias", "name", +1)
EXACT_UNBRACKETED = _column("exact_unbracketed", "name", +1)
EXACT_BEFORE_COMMA = _column("exact_before_comma", "name")
SAME_ROOTS = _column("same_roots", "name", +1)
DEMONYM = _column("demonym", "name", +1)
INCLUDED = _column("included", "name")  # the mention is in the name: inside (1), at its start (2) or its end (3)
EDIT_SIMILARITY = _column("edit_similarity", "name", +1)
ACRONYM = _column("acronym", "name", +1)
ABBREVIATION = _column("abbreviation", "name", +1)
SHORT_FORM = _column("short_form", "name", +1)  # the document defines the mention, and the KB knows it as written
LONG_FORM = _column("long_form", "coreference", +1)  # 1 / rank among the candidates of the mention's long form
# How alike the names are:
SAME_SPELLING = _column("same_spelling", "name", +1)
WORD_COSINE = _column("word_cosine", "name", +1)
MAIN_NAME_COSINE = _column("main_name_cosine", "name", +1)
MENTION_COVERED = _column("mention_covered", "name", +1)
NAME_COVERED = _column("name_covered", "name", +1)
COVERED_BY_ANY_NAME = _column("covered_by_any_name", "name", +1)
ENDS_MATCHED = _column("ends_matched", "name")  # the mention's first word (1), its last (2) or both (3)
UNEXPLAINED = _column("unexplained", "name", -1)  # the share of the mention that is no word of the name, and no typo
WORD_CLASH = _column("word_clash", "name", -1)  # and the name has a word of its own too: Bob Newton, Isaac Newton
NUMBER_CLASH = _column("number_clash", "name", -1)
JACCARD = _column("jaccard", "name", +1)
NAME_SIMILARITY = _column("name_similarity", "name", +1)
NAME_DECLARED = _column("name_declared", "name", +1)
NAME_COUNT = _column("name_count", "prior")
# How likely the entity is before the document is read:
NAME_USES = _column("name_uses", "prior", +1)
ANCHORS = _column("anchors", "prior", +1)
ANCHOR_SHARE = _column("anchor_share", "prior", +1)
LABELS = _column("labels", "prior", +1)
LABEL_SHARE = _column("label_share", "prior", +1)
MENTION_ANCHORS = _column("mention_anchors", "prior")
MENTION_LABELS = _column("mention_labels", "prior")
NIL_SHARE = _column("nil_share", "prior", -1)
ENTITY_ANCHORS = _column("entity_anchors", "prior")
ENTITY_LABELS = _column("entity_labels", "prior", +1)
POPULARITY = _column("popularity", "prior", +1)
DEGREE = _column("degree", "prior")
TYPE_MATCH = _column("type_match", "type", +1)
CLASS_MATCH = _column("class_match", "type", +1)
DESCRIPTION = _column("description", "text", +1)
EAT_DOCUMENT = _column("eat_document", "eat", +1)
FILTER_SCORE = _column("filter_score", "filter", +1)
FILTER_COLUMNS = len(FEATURES)

# The first pass of identification adds these.
MENTION_WORDS = _column("mention_words", "mention")
MENTION_SHAPE = _column("mention_shape", "mention")
MENTION_CLASS = _column("mention_class", "type")
SHAPE_BEFORE = _column("shape_before", "collocation")
SHAPE_AFTER = _column("shape_after", "collocation")
DIGITS = _column("digits", "text")  # their share of the passage: results and prices name other things than prose does
HAS_LONG_FORM = _column("has_long_form", "coreference")
GIVEN = _column("given", "mention")
NAMESAKES = _column("namesakes", "mention")
ENTITY_CLASS = _column("entity_class", "type")
DESCRIPTION_LENGTH = _column("description_length", "text")
NAME_IN_TEXT = _column("name_in_text", "text", +1)
WORDS_NEARBY = _column("words_nearby", "text", +1)
RELATIONS = _column("relations", "text", +1)
RELATIONS_NEARBY = _column("relations_nearby", "text", +1)
COLLOCATION = _column("collocation", "collocation", +1)
NAME_COLLOCATION = _column("name_collocation", "collocation", +1)
TYPE_COLLOCATION = _column("type_collocation", "collocation", +1)
EAT1 = _column("eat1", "eat", +1)
EAT2 = _column("eat2", "eat", +1)
EAT3 = _column("eat3", "eat", +1)
EAT4 = _column("eat4", "eat", +1)
KERNEL_SUM = _column("kernel_sum", "graph", +1)
FILTER_LEAD = _lead(FILTER_SCORE)
_leads(NAME_SIMILARITY, NAME_COUNT, DEMONYM, CLASS_MATCH, COLLOCATION, NAME_COLLOCATION, KERNEL_SUM)
_leads(NAME_IN_TEXT, WORDS_NEARBY, DESCRIPTION, RELATIONS, EAT_DOCUMENT, EAT2, EAT4)
POPULARITY_LEAD = _column("popularity_lead", "prior", +1)  # over the rivals whose names match as well
SENSE = _column("sense", "sense", +1, since=2)
SENSE_WITH_PRIOR = _column("sense_with_prior", "sense", +1, since=2)
_lead(SENSE, -5)
_lead(SENSE_WITH_PRIOR)
FIRST_LEADS = np.array(_LEADS)
_LEADS.clear()
FIRST_PASS_COLUMNS = len(FEATURES)

# The second pass adds what the other mentions' likely entities say.
FIRST_SCORE = _column("first_score", "first_pass", +1)
FIRST_SHARE = _column("first_share", "first_pass", +1)
LONG_FORM_SHARE = _column("long_form_share", "coreference", +1)
ALSO_NAMED = _column("also_named", "coreference", +1)
OTHER_MENTIONS = _column("other_mentions", "mention")
LINKED = _column("linked", "coherence", +1)
LINKED_RARE = _column("linked_rare", "coherence", +1)
LINKED_TO_NEXT = _column("linked_to_next", "coherence", +1)
SHARED = _column("shared", "coherence", +1)
SHARED_BEST = _column("shared_best", "coherence", +1)
SHARED_WIDEST = _column("shared_widest", "coherence", +1)
SAME_TYPE = _column("same_type", "coherence", +1)
SAME_QUALIFIER = _column("same_qualifier", "coherence", +1)
ENTITY_COSINE = _column("entity_cosine", "eat", +1)
NEARBY_COSINE = _column("nearby_cosine", "eat", +1)
_lead(FIRST_SCORE, -20)
_leads(LINKED, LINKED_RARE, LINKED_TO_NEXT, SHARED, SHARED_BEST, SHARED_WIDEST)
_leads(ENTITY_COSINE, NEARBY_COSINE)
HUB_ODDS = _column("hub_odds", "coherence", +1, since=2)
HUB_BEST = _column("hub_best", "coherence", +1, since=2)
HUB_TOTAL = _column("hub_total", "coherence", +1, since=2)
_leads(HUB_ODDS, HUB_BEST, HUB_TOTAL)
SECOND_LEADS = np.array(_LEADS)
KERNELS = len(FEATURES)  # then comes one column for each type of neighbour


def all_features(type_count: int) -> list[Feature]:
    return FEATURES + [Feature("kernels", "graph", +1)] * (type_count + 1)


def columns_of_format(number: int, type_count: int) -> list[int]:
    """Where the columns that a model of this snapshot format knows are now."""
    return [column for column, feature in enumerate(all_features(type_count)) if feature.since <= number]
