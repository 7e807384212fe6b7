# The records that the compiler adds to a program of rules. They refer to each other by position in its array,
# and a list is its length followed by its items. A `place` is an index into a rule's image.

from libc.stdint cimport int32_t


# A step of a plan that has no choice to make, in a form that needs no search.
ctypedef struct Check:
    int32_t source, across, offset  # The node is at `offset` from that of step `source`, or from its partner.
    int32_t slot, state, state_mask
    int32_t bond, bond_mask  # -1 for a free site, and -1 if that is to be tested.
    int32_t holder  # The step whose molecule must hold the site, or NONE.
    int32_t rival


# A pattern, to be matched with its first molecule at a given root.
ctypedef struct Probe:
    int32_t plan
    int32_t slot  # The root's type.
    int32_t n_steps
    int32_t checks  # A Check for each step, or 0 if the pattern needs a search.
    int32_t is_wide  # It asks about the whole complex.


cpdef enum Comparison:
    UNCOMPARED
    EQUAL
    LESS
    AT_MOST
    MORE
    AT_LEAST


ctypedef struct Term:
    int32_t probes  # List. They share no type of molecule, so their counts multiply.
    int32_t once
    int32_t orders, symmetry  # A match counts for their ratio.
    int32_t comparison, threshold


ctypedef struct Counter:
    int32_t terms  # List.
    int32_t at_most_one
    int32_t input  # Where formulas find its value.
    int32_t step  # Of a local observable: the step that places its molecule, or NONE for the complex.
    int32_t is_ranged  # A law is bounded over all the values that it has taken.


cpdef enum Keeping:
    LISTED  # A root is in a list once for each centre that it has.
    WEIGHTED  # It is in a list once, with a weight.
    COUNTED  # Only the number of its matches is kept.


# When a watch is brought up to date.
cpdef enum Timing:
    EAGER  # After each event.
    LAZY  # When outputs are read.
    ENERGY  # Around an event that may change the energy.


# A pattern whose matches are kept up to date. Their total is the input that has the watch's own number.
ctypedef struct Watch:
    int32_t keeping, timing
    int32_t cell  # The first of the integers that it has in each root.
    int32_t most  # How many those are.
    Probe probe
    int32_t centre  # List of steps, rising. Matches that agree on these count as one.
    int32_t counters  # List of its local observables.
    int32_t formula  # Of those, which gives a match's weight; or NONE.
    int32_t required, forbidden  # Lists of probes, of which one must match the complex and none may.
    int32_t once  # Only one root in a complex counts.
    int32_t is_wide  # It asks about the whole complex, so it is kept only once it is made tight.
    int32_t channels  # List of those whose propensity reads it.


cpdef enum Action:
    DROP
    GAIN
    RECOUNT


# How a change to a molecule reaches the root of a watch.
ctypedef struct Trigger:
    int32_t place  # Of the molecule, if a rule has the trigger.
    int32_t watch
    int32_t action
    int32_t hops  # List of pairs: the kind of a site, and that of its partner.


ctypedef struct Type:
    int32_t stride  # The nodes' worth of memory that a molecule takes.
    int32_t watches  # List of those that are rooted in it.
    int32_t triggers[3]  # A list for each timing.


# A reactant is drawn from the `loose` watch, which may overstate it, until the `exact` one is tight.
ctypedef struct Pick:
    int32_t loose, exact
    int32_t place  # Of its root.
    int32_t n_steps


# What must hold between a rule's reactants.
cpdef enum Meeting:
    UNCHECKED  # They cannot lie in one complex.
    APART  # They must not.
    UNSHARED  # They may, as in NFsim.


# A way in which a rule fires. It has several if its reactants may lie in several compartments.
ctypedef struct Channel:
    int32_t rule
    int32_t picks  # List of Pick.
    int32_t law  # The formula that multiplies its rate, or NONE.
    int32_t is_total  # The number of matches does not multiply it.
    int32_t is_thinned  # The law is bounded beforehand, and its value accepts or rejects each candidate.
    int32_t is_timed
    int32_t meeting
    int32_t molecules, changed  # Lists of places: the reactants' molecules, and those that the rule changes.
    int32_t own  # List of the places of those that no two reactants may share.
    int32_t first_new  # The place of the first node that it creates.
    int32_t is_foreseen  # Its `triggers` cover all that it can change.
    int32_t triggers  # List.
    int32_t has_conditions  # Any of the rest may reject it after its edits.
    int32_t parted, joined  # Lists of pairs of places that must end in separate complexes, or in one.
    int32_t forbids_fragments
    int32_t filters  # List of triples: a product's place, and its required and forbidden probes.
    int32_t locates  # Its products must be given their compartments.
    int32_t site  # The compartment where several reactants meet.
    int32_t energies  # List of pairs: a watch, and the input that takes its change.


# It stands at the position that the compiler gives.
ctypedef struct Model:
    int32_t types  # A Type for each slot.
    int32_t watches, n_watches
    int32_t channels, n_channels
    int32_t one, time  # Inputs. Before them are the totals of the watches and of the wide observables.
    int32_t wide_counters  # List of the observables that ask about whole complexes.
    int32_t wide_readers  # List of the channels whose laws read those.
    int32_t has_lazy
    int32_t fixed  # List of pairs: a seed species whose amount stays, and the watch that finds it.
    int32_t has_rings  # A complex may have one.
    int32_t longest_image
