"""One model in every format: a root, optional zip with one of fast and best, optional crypt that needs zip."""

UVL = """\
namespace demo
features
    app {abstract} // the root
        optional
            zip
                alternative
                    fast {cost 1}
                    "best" {cost 3}
            crypt {cost 2}
constraints
    crypt => zip
"""

DIMACS = """\
c 1 app
c 2 zip
c 3 fast
c 4 best
c 5 crypt
p cnf 5 6
1 0
-2 3 4 0
-3 2 0 -4
2 0
-3 -4 -4 0
-5 2 0
"""

FEATUREIDE = """\
<?xml version="1.0" encoding="UTF-8"?>
<featureModel><struct><and name="app" mandatory="true">
  <alt name="zip"><description>packs</description><feature name="fast"/><feature name="best"/></alt>
  <feature name="crypt"/>
</and></struct>
<constraints><rule><imp><var>crypt</var><var>zip</var></imp></rule></constraints></featureModel>
"""

SXFM = """\
<feature_model name="R&D"><feature_tree>
:r app (r)
\t:o zip (z)
\t\t:g [1,1]
\t\t\t: fast
\t\t\t: best
\t:o crypt (c)
</feature_tree><constraints>
c1: ~c or z
</constraints></feature_model>
"""

SPLC = """\
<vm name="demo"><binaryOptions>
<configurationOption><name>zip</name><optional>True</optional></configurationOption>
<configurationOption><name>fast</name><parent>zip</parent><optional>False</optional>
  <excludedOptions><options>best</options></excludedOptions></configurationOption>
<configurationOption><name>best</name><parent>zip</parent><optional>False</optional>
  <excludedOptions><options>fast</options></excludedOptions></configurationOption>
<configurationOption><name>crypt</name><optional>True</optional><outputString>-e {aes}</outputString>
  <impliedOptions><option>zip</option></impliedOptions></configurationOption>
</binaryOptions></vm>
"""

ALL = {"uvl": UVL, "dimacs": DIMACS, "featureide": FEATUREIDE, "sxfm": SXFM, "splc": SPLC}
