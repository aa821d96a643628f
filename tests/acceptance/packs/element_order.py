"""The order that ECMA-376's schemas give to an element's children. Excel refuses any other."""

from xml.etree.ElementTree import Element

AXIS = (
    "axId scaling delete axPos majorGridlines minorGridlines title numFmt majorTickMark "
    "minorTickMark tickLblPos spPr txPr crossAx crosses crossesAt"
)
FILL = "noFill solidFill gradFill blipFill pattFill"
RUN = f"ln {FILL} effectLst highlight latin ea cs sym hlinkClick"
LABEL = (
    "numFmt spPr txPr dLblPos showLegendKey showVal showCatName showSerName showPercent "
    "showBubbleSize separator"
)
SHAPES = "sp grpSp graphicFrame cxnSp pic clientData"

# By local name. Where schemas share a name, as the kinds of `ser` do, their orders are merged.
ORDER = {
    "workbook": "fileVersion workbookPr workbookProtection bookViews sheets definedNames calcPr",
    "worksheet": "sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr "
    "sheetProtection autoFilter sortState mergeCells conditionalFormatting dataValidations "
    "hyperlinks printOptions pageMargins pageSetup headerFooter rowBreaks colBreaks "
    "ignoredErrors drawing legacyDrawing tableParts extLst",
    "sheetPr": "tabColor outlinePr pageSetUpPr",
    "sheetView": "pane selection",
    "headerFooter": "oddHeader oddFooter evenHeader evenFooter firstHeader firstFooter",
    "c": "f v is",
    "styleSheet": "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles",
    "font": "b i strike condense extend outline shadow u vertAlign sz color name family charset "
    "scheme",
    "patternFill": "fgColor bgColor",
    "border": "left right top bottom diagonal",
    "xf": "alignment protection",
    "twoCellAnchor": f"from to {SHAPES}",
    "oneCellAnchor": f"from ext {SHAPES}",
    "absoluteAnchor": f"pos ext {SHAPES}",
    "from": "col colOff row rowOff",
    "to": "col colOff row rowOff",
    "sp": "nvSpPr spPr style txBody",
    "nvSpPr": "cNvPr cNvSpPr",
    "pic": "nvPicPr blipFill spPr style",
    "nvPicPr": "cNvPr cNvPicPr",
    "blipFill": "blip srcRect tile stretch",
    "graphicFrame": "nvGraphicFramePr xfrm graphic",
    "nvGraphicFramePr": "cNvPr cNvGraphicFramePr",
    "xfrm": "off ext",
    "spPr": f"xfrm custGeom prstGeom {FILL} ln effectLst",
    "ln": f"{FILL} prstDash round bevel miter headEnd tailEnd",
    **dict.fromkeys(["txBody", "txPr", "rich"], "bodyPr lstStyle p"),
    "p": "pPr r endParaRPr",
    "r": "rPr t",
    **dict.fromkeys(["rPr", "defRPr", "endParaRPr"], RUN),
    "chartSpace": "date1904 lang roundedCorners style chart spPr txPr externalData printSettings",
    "chart": "title autoTitleDeleted plotArea legend plotVisOnly dispBlanksAs",
    "title": "tx layout overlay spPr txPr",
    "plotArea": "layout barChart lineChart pieChart scatterChart catAx dateAx valAx dTable spPr",
    "barChart": "barDir grouping varyColors ser dLbls gapWidth overlap serLines axId",
    "lineChart": "grouping varyColors ser dLbls dropLines hiLowLines upDownBars marker smooth axId",
    "pieChart": "varyColors ser dLbls firstSliceAng",
    "scatterChart": "scatterStyle varyColors ser dLbls axId",
    "ser": "idx order tx spPr invertIfNegative marker explosion dPt dLbls trendline errBars "
    "cat val xVal yVal smooth shape",
    "dPt": "idx invertIfNegative marker bubble3D explosion spPr",
    "dLbls": f"dLbl delete {LABEL} showLeaderLines leaderLines",
    "marker": "symbol size spPr",
    "strRef": "f strCache",
    "numRef": "f numCache",
    "strCache": "ptCount pt",
    "numCache": "formatCode ptCount pt",
    "catAx": f"{AXIS} auto lblAlgn lblOffset tickLblSkip tickMarkSkip noMultiLvlLbl",
    "dateAx": f"{AXIS} auto lblOffset baseTimeUnit majorUnit majorTimeUnit minorUnit minorTimeUnit",
    "valAx": f"{AXIS} crossBetween majorUnit minorUnit dispUnits",
    "scaling": "logBase orientation max min",
    "legend": "legendPos legendEntry layout overlay spPr txPr",
}
ANY_ORDER = {"wsDr"}


def faults_of_order(root: Element) -> set[str]:
    """An element with several kinds of children and no order here is a fault too."""
    faults = set()
    for element in root.iter():
        name, *children = (each.tag.rpartition("}")[2] for each in [element, *element])
        if name in ORDER:
            order = ORDER[name].split()
            is_right = set(children) <= set(order) and children == sorted(children, key=order.index)
        else:
            is_right = name in ANY_ORDER or len(set(children)) < 2
        if not is_right:
            faults.add(f"{name}: {' '.join(children)}")
    return faults
