"""One job for flamapy, run by the Python of its own environment: JOB MODEL.dimacs. Prints a count or a size."""

import sys

from flamapy.metamodels.pysat_metamodel.transformations import DimacsReader


def as_bdd(model):
    """flamapy counts and samples uniformly on a BDD, which it builds from a feature tree."""
    from flamapy.core.models.ast import AST, ASTOperation, Node
    from flamapy.metamodels.bdd_metamodel.transformations import FmToBDD
    from flamapy.metamodels.fm_metamodel.models import Constraint, Feature, FeatureModel, Relation

    def tree(clause):
        if len(clause) > 1:
            return Node(ASTOperation.OR, tree(clause[: len(clause) // 2]), tree(clause[len(clause) // 2 :]))
        return Node(f"v{clause[0]}") if clause[0] > 0 else Node(ASTOperation.NOT, Node(f"v{-clause[0]}"))

    root = Feature("Root")
    for variable in model.features:
        root.add_relation(Relation(root, [Feature(f"v{variable}", parent=root)], 0, 1))
    rules = [Constraint(str(at), AST(tree(clause))) for at, clause in enumerate(model.get_all_clauses())]
    return FmToBDD(FeatureModel(root, rules)).transform()


def run(job, model):
    if job == "uniform":
        from flamapy.metamodels.bdd_metamodel.operations import BDDConfigurationsNumber, BDDSampling

        bdd, sampling = as_bdd(model), BDDSampling()
        sampling.set_sample_size(1000)
        sampling.execute(bdd)
        return BDDConfigurationsNumber().execute(bdd).get_result()
    from flamapy.metamodels.pysat_metamodel.operations.pysat_sampling import PySATSampling
    from flamapy.metamodels.pysat_metamodel.operations.pysat_twise_sampling import PySATTWiseSampling

    sampling = PySATTWiseSampling(2) if job == "covering" else PySATSampling()
    if job == "first":
        sampling.set_sample_size(100)
    return len(sampling.execute(model).get_result())


if __name__ == "__main__":
    print(run(sys.argv[1], DimacsReader(sys.argv[2]).transform()))
