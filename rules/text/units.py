"""Units of measure in English and Chinese, each as a multiple of a base unit."""

# Months have no fixed length, so they are a base of their own.
_TABLE: dict[str, dict[float, str]] = {
    "%": {1: "% ％ percent per~cent pct percentage~points percentage~point 个百分点"},
    "s": {
        0.001: "ms millisecond+ 毫秒",
        1: "s sec+ second+ 秒 秒钟",
        60: "min+ minute+ 分钟",
        3600: "h hr+ hour+ 小时 个小时 钟头 个钟头",
        86400: "day+ business~day+ working~day+ calendar~day+ 天 日 个工作日 工作日 个自然日",
        604800: "wk+ week+ 周 星期 个星期 个礼拜",
        1209600: "fortnight+",
    },
    "month": {
        1: "month+ 个月",
        12: "yr+ year+ 年 岁 周岁 周年",
        120: "decade+",
        1200: "century centuries 个世纪",
    },
    "m": {
        0.001: "mm millimeter+ millimetre+ 毫米",
        0.01: "cm centimeter+ centimetre+ 厘米 公分",
        1: "m meter+ metre+ 米",
        1000: "km kilometer+ kilometre+ 公里 千米",
        0.0254: "inch inches 英寸",
        0.3048: "ft foot feet 英尺",
        0.9144: "yd yard+",
        1609.344: "mi mile+ 英里",
    },
    "m2": {
        1: "m² m2 sqm square~meter+ square~metre+ 平方米 平米",
        1e6: "km² km2 square~kilometer+ square~kilometre+ 平方公里 平方千米",
        1e4: "hectare+ 公顷",
        4046.856: "acre+ 英亩",
        0.092903: "sq~ft square~feet square~foot",
        2589988: "sq~mi square~mile+",
    },
    "km/h": {1: "km/h kph kmh", 1.609344: "mph"},
    "g": {
        1e-6: "mcg µg μg ug microgram+ 微克",
        0.001: "mg milligram+ 毫克",
        1: "g gram+ 克",
        500: "斤",
        1000: "kg kilo+ kilogram+ 公斤 千克",
        1e6: "ton+ tonne+ 吨",
        28.3495: "oz ounce+ 盎司",
        453.592: "lb+ pound+ 磅",
    },
    "l": {
        0.001: "ml milliliter+ millilitre+ 毫升",
        1: "l liter+ litre+ 升",
        3.78541: "gallon+ 加仑",
        0.236588: "cup+",
        0.0147868: "tbsp tablespoon+",
        0.00492892: "tsp teaspoon+",
    },
    "byte": {1: "byte+", 1e3: "kb", 1e6: "mb megabyte+", 1e9: "gb gigabyte+", 1e12: "tb terabyte+"},
    "W": {1: "watt+ 瓦", 1e3: "kw kilowatt+ 千瓦", 1e6: "mw megawatt+ 兆瓦"},
    "°C": {1: "°c ℃ °~c degrees~c degrees~celsius celsius 摄氏度"},
    "°F": {1: "°f ℉ °~f degrees~f degrees~fahrenheit fahrenheit 华氏度"},
    "USD": {1: "usd dollar+ us~dollar+ 美元 美金", 0.01: "cent+ ¢ 美分"},
    "EUR": {1: "eur euro+ € 欧元"},
    "GBP": {1: "gbp 英镑"},
    "CNY": {1: "cny rmb yuan 元 块 块钱 人民币 元人民币"},
    "JPY": {1: "jpy yen 日元"},
    "HKD": {1: "hkd 港元 港币"},
}

CURRENCIES = ("USD", "EUR", "GBP", "CNY", "JPY", "HKD")
CURRENCY_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "CNY", "￥": "CNY", "rmb": "CNY"} | {
    code.lower(): code for code in CURRENCIES
}

# In the table, `~` is a space and a final `+` allows a plural.
UNITS: dict[str, tuple[str, float]] = {
    spelling: (base, factor)
    for base, multiples in _TABLE.items()
    for factor, names in multiples.items()
    for name in names.split()
    for spelling in {name.replace("~", " ").replace("+", ending) for ending in ("", "s")}
}
